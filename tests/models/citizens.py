"""Models that between them use every way of holding a layer, each mapping `[b 4]` to `[b 3]`."""

from functools import cache

import torch
from torch import nn

from tests.support.running import compiled

SOURCE = """
    dim D = 4
    dim C = 3

    model Dense(In: dim, Out: dim):
        layer fc = Linear(In, Out)

        fn forward(x: [..b In]) -> [..b Out]:
            return tanh(fc(x))

    model Stack(L: dim = 2):
        layer blocks = [Dense(D, D) for _ in range(L)]
        layer head = Dense(D, C)
        param gains = [ones(D) for _ in range(L)]

        fn forward(x: [b D]) -> [b C] Logit over C:
            for block, gain in zip(blocks, gains):
                x = block(x) * gain
            return head(x)

        fn classify(x: [b D]) -> [b] Index[C]:
            return forward(x) |> argmax(over=C)

    fn shifted(x: [..s], by: float) -> [..s]:
        return x + by

    model Staged(by: float = 0.5):
        layer net = Chain(
            Dense(D, 8),
            shifted(by),
            dropout(0.5),
            Chain(BatchNorm1d(8), gelu, Linear(8, C)),
            log_softmax(over=C),
        )

        fn forward(x: [b D]) -> [b C] LogProb over C:
            return net(x)

    ## The convolution needs a bound that its declared type does not state.
    model Guarded(Kernel: dim = 2):
        layer mix: fn([b 1 t]) -> [b 1 t-Kernel+1] = Conv1d(1, 1, Kernel)
        layer head = Linear(D - Kernel + 1, C)

        fn forward(x: [b D]) -> [b C]:
            return x to [b 1 D] |> mix |> flatten |> head

    ## The same, around a layer that comes as an argument.
    model Mixer(Kernel: dim, given: Conv1d(1, 1, Kernel)):
        layer mix: fn([b 1 t]) -> [b 1 t-Kernel+1] = given

        fn forward(x: [b 1 t]) -> [b 1 t-Kernel+1]:
            return mix(x)

    model Mixed():
        param turn = randn(D, D)
        layer first = Chain(matmul(turn), tanh)
        layer mixer = Mixer(2, Conv1d(1, 1, 2))

        fn forward(x: [b D]) -> [b C]:
            return first(x) to [b 1 D] |> mixer |> flatten

    model Centred():
        state centre: [D] = zeros(D)
        state calls: [] i64 = tensor(0)
        layer head = Dense(D, C)

        fn forward(x: [b D]) -> [b C]:
            if training:
                centre = lerp(centre, mean(x, over=b), 0.1)
                calls += 1
            return head(x - centre)

    model Reader(table: Embedding(C, D)):
        fn forward(x: [b D]) -> [b C]:
            return x @ transpose(table.weight)

    model Tied():
        layer table = Embedding(C, D)
        layer reader = Reader(table)
        param weight = table.weight

        fn forward(x: [b D]) -> [b C]:
            return reader(x) + x @ transpose(weight)

    extern model Backbone(Out: dim) from "tests.models.citizens:backbone":
        fn forward(x: [b D]) -> [b Out]

    model Tuned():
        layer backbone = Backbone(6)
        layer head = Dense(6, C)

        fn forward(x: [b D]) -> [b C]:
            return x |> backbone |> head

    model Deep(In: dim = D, Hidden: dims = [5, 6]):
        layer body: fn([b In]) -> [b C] = (
            Chain(Linear(In, Hidden[0]), tanh, Deep(Hidden[0], Hidden[1:]))
            if len(Hidden) > 0
            else Dense(In, C)
        )

        fn forward(x: [b In]) -> [b C]:
            return body(x)

    ## Takes a function and a model as arguments.
    model Wrapper(inner: fn([b D]) -> [b C], act: fn([b C]) -> [b C]):
        layer finish: fn([b C]) -> [b C] = act

        fn forward(x: [b D]) -> [b C]:
            return x |> inner |> finish

    model Wrapped():
        layer wrapper = Wrapper(Dense(D, C), sigmoid)

        fn forward(x: [b D]) -> [b C]:
            return wrapper(x)
"""
NAMES = ["Stack", "Staged", "Guarded", "Mixed", "Centred", "Tied", "Tuned", "Deep", "Wrapped"]


def backbone(outputs):
    return nn.Sequential(nn.Linear(4, outputs), nn.Dropout(0.5))


@cache
def program():
    return compiled(SOURCE)


def build(name):
    return getattr(program(), name)()


def batch(rows=5):
    return torch.randn(rows, 4)
