# Making tensors

## A tensor of zeros.
fn zeros(*sizes: dim) -> [..sizes] Prob:
    torch = "torch.zeros({sizes}, dtype={dtype}, device={device})"
    kind = "incidental"
    rounds = True

## A tensor of ones.
fn ones(*sizes: dim) -> [..sizes] Prob:
    torch = "torch.ones({sizes}, dtype={dtype}, device={device})"
    kind = "incidental"
    rounds = True

## Samples of the uniform distribution from 0 up to 1.
fn rand(*sizes: dim) -> [..sizes] Prob:
    torch = "torch.rand({sizes}, dtype={dtype}, device={device})"
    kind = "incidental"

## Samples of the standard normal distribution.
fn randn(*sizes: dim) -> [..sizes]:
    torch = "torch.randn({sizes}, dtype={dtype}, device={device})"

## The whole numbers from 0 up to `n`, which is left out.
fn arange(n: dim) -> [n] Index[n]:
    torch = "torch.arange({n}, device={device})"
    kind = "positions"

## A tensor of a number, or of nested lists of numbers. Whole numbers give i64.
fn tensor(data: Anything) -> Anything:
    rule = "tensor"

## For each position, the distribution that is 1 there.
fn one_hot(i: [..s] Index[c]) -> [..s c] Prob over c where c >= 1:
    torch = "F.one_hot({i}, {c}).to({dtype})"
    rounds = True
