"""What a stopped program shows. The tests share one stop, and the last lets it run on."""

import pytest
import torch

from tests.debugging.client import Refused, adapter
from tests.support.commands import python, write

PROGRAM = """
    dim C = 3
    const title = "demo"

    fn halved(x: [..s]) -> [..s]:
        return x / 2

    model Net(D: dim, rate: float):
        param gain = tensor([1.0, inf, 2.0])
        state calls = zeros()
        layer norm = BatchNorm1d(D)
        layer head = Linear(D, C)

        fn forward(x: [b D]) -> [b C] Logit over C:
            calls += 1
            return x |> norm |> dropout(rate) |> head

        fn probe(x: [b D], pair: ([b], [n] Index[C])) -> []:
            scores = tensor([[1.0, 2.0, 3.0], [-4.0, 0.0, 0.5]]) as [2 C] Logit over C
            torch = 7
            len = [pair[0], log(pair[0] - 2)]
            mask = pair[0] > 1
            small = ones(C) to bf16
            x = sum(x, over=b)
            cubes = [pair[1][k] ** 3 for k in range(torch - 5)]
            dim Twice = 2 * n
            loss = mean(scores, over=all)  # stop
            scores = softmax(scores, over=C)
            return loss + sum(x, over=D)

    fn main():
        seed(0)
        net = Net(4, 0.5)
        opt = sgd(net.head, lr=0.1)
        x = randn(5, 4)
        with autocast(bf16):
            first = net.probe(x, (arange(5) to float, tensor([0, 2]) as [2] Index[C]))
            loss = mean(net(x), over=all)
        minimize(loss, opt)
        with eval(net):
            print(first, net.calls, net(x), net.head.weight, rand(2))
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return write(tmp_path_factory.mktemp("variables") / "main.ss", PROGRAM)


@pytest.fixture(scope="module")
def client(program):
    with adapter() as client:
        client.launch(program)
        client.configure()
        client.set_breakpoints(program, "# stop")
        client.start()
        yield client


def test_locals_have_the_users_names_and_the_types_at_that_line(client):
    shown = client.shown("Locals")
    assert shown.pop("x").startswith("[D=4], ")
    assert shown == {
        "pair": "([b=5], [n=2] Index[C])",
        "scores": "[2 C=3] Logit over C, -4 to 3",
        "torch": "7",
        "len": "List[[b=5], 2], NaN and -inf in [1]",
        "mask": "[b=5] Mask, 3 of 5 true",
        "small": "[C=3] bf16, all 1",
        "cubes": "List[[] i64 NonNeg, 2]",
    }


def test_lists_tuples_and_tensors_open(client):
    # The logarithms of -2, -1, 0, 1 and 2.
    assert client.shown("Locals", "len") == {
        "[0]": "[b=5], 0 to 4",
        "[1]": "[b=5], 2 NaN, 1 -inf, 0 to 0.6931",
    }
    assert client.shown("Locals", "pair")["[1]"] == "[n=2] Index[C], 0 to 2"
    assert client.shown("Locals", "cubes")["[1]"] == "[] i64 NonNeg = 8"
    scores = torch.tensor([[1.0, 2.0, 3.0], [-4.0, 0.0, 0.5]])
    assert client.shown("Locals", "scores") == {
        "dtype": "torch.float32",
        "device": "cpu",
        "mean": f"{scores.mean():.4g}",
        "std": f"{scores.std():.4g}",
        "[0]": "[C=3] Logit over C, 1 to 3",
        "[1]": "[C=3] Logit over C, -4 to 0.5",
    }
    assert client.shown("Locals", "scores", "[1]")["[2]"] == "0.5"


def test_sizes_members_and_constants(client):
    assert client.shown("Sizes") == {"b": "5", "n": "2", "Twice": "4"}
    assert client.shown("Constants") == {"C": "3", "title": "'demo'"}
    members = client.shown("Members")
    assert list(members) == ["gain", "calls", "norm", "head", "D", "rate"]
    assert members["gain"] == "[3], 1 inf, 1 to 2"
    assert members["head"] == "Linear(D, C), 15 parameters"
    assert client.shown("Members", "head")["weight"].startswith("[C=3 D=4], ")


def test_a_callers_frame(client):
    shown = client.shown("Locals", depth=1)
    assert list(shown) == ["net", "opt", "x"]
    assert shown["net"] == "Net(D=4, rate=0.5), 26 parameters, inf in gain"
    head = client.rows(client.rows(client.scopes(1)["Locals"])["net"])["head"]
    weight = client.rows(head)["weight"]
    assert weight["evaluateName"] == "net.head.weight"
    assert client.watch(weight["evaluateName"], depth=1) == weight["value"]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("torch + b * Twice", "27"),
        ("len[0][4]", "[] = 4"),
        ("rate", "0.5"),
        ("gain", "[3], 1 inf, 1 to 2"),
        ("scores |> argmax(over=C)", "[2] Index[C], all 2"),
        ("halved(scores)", "[2 C=3], -2 to 1.5"),
        ("[k * torch for k in range(n)]", "[0, 7]"),
        ("zeros(b, C) + 1  # note", "[b=5 C=3], all 1"),
        ("f'{title}: {torch}'", "'demo: 7'"),
        ("scores.stride()", "(3, 1)"),
        ("len[1].isnan().sum()", "[] i64 = 2"),
    ],
)
def test_a_watch_is_shapescript_or_else_python(client, expression, expected):
    assert client.watch(expression) == expected


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("loss", "`loss` has no value yet"),
        ("_checked", "unknown name `_checked`"),
        ("torch_", "unknown name `torch_`"),
        ("relu", "relu"),
        ("mean(scores, over=b)", "`b`"),
        ("scores[torch]", "position 7"),
        ("seed(1)", "returns nothing"),
        ("x +", "expected"),
    ],
)
def test_a_watch_that_has_no_value_says_why(client, expression, reason):
    with pytest.raises(Refused, match=reason) as refusal:
        client.watch(expression, "hover")
    assert "Traceback" not in str(refusal.value) and "NoValue" not in str(refusal.value)


def test_the_console_prints_the_numbers_and_completes_the_users_names(client):
    assert client.watch("pair[1]", "repl") == "[n=2] Index[C], 0 to 2\ntensor([0, 2])"
    frame = client.stack[0]["id"]
    targets = client.ask("completions", frameId=frame, text="", column=1)["targets"]
    names = {target["label"] for target in targets}
    assert names >= {"torch", "b", "gain", "C", "halved"}
    assert not any("_" in name for name in names)


def test_variables_cannot_be_set(client):
    scope = client.scopes()["Locals"]["variablesReference"]
    with pytest.raises(Refused, match="cannot be changed"):
        client.ask("setVariable", variablesReference=scope, name="torch", value="1")


def test_looking_does_not_change_the_run(client, program):
    assert client.watch("net(x + randn(5, 4))", depth=1).startswith("[5 C=3] ")
    assert client.watch("forward(randn(b, D))").startswith("[b=5 C=3] ")
    assert client.watch("net.forward(x).sum() + torch.rand(())", depth=1).startswith("[] ")
    assert client.go() is None
    plain = python("-m", "shapescript", "run", str(program))
    assert plain.status == 0 and client.output.endswith(plain.out)
