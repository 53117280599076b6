"""The kinds and the spellings that results get."""

import pytest

from shapescript_core.types.printing import show, show_kind
from tests.library.harness import checked

TYPES = {
    # Distributions
    "softmax(x, over=t)": "[b t d] Prob over t",
    "softmax(x, over=(t, d))": "[b t d] Prob",
    "log_softmax(x, over=t)": "[b t d] LogProb over t",
    "gumbel_softmax(x, over=d)": "[b t d] Prob over d",
    "one_hot(labels)": "[b d t] Prob over t",
    "exp(logs)": "[b t d] Prob over t",
    "log(soft)": "[b t d] LogProb over t",
    "log2(soft)": "[b t d]",
    "log(p)": "[b t d]",
    "sigmoid(x)": "[b t d] Prob",
    "mask(logs, keep)": "[b t d] Logit over t",
    "lerp(soft, soft, 0.3)": "[b t d] Prob over t",
    "lerp(soft, soft, p)": "[b t d] Prob",
    "lerp(soft, soft, 1.5)": "[b t d]",
    # What moves or picks elements
    "transpose(soft)": "[b d t] Prob over t",
    "detach(logs)": "[b t d] LogProb over t",
    "flip(soft, over=t)": "[b t d] Prob over t",
    "roll(soft, 1, over=d)": "[b t d] Prob over t",
    "stack([soft, soft])": "[2 b t d] Prob over t",
    "concat(soft, soft, over=d)": "[b t 2*d] Prob over t",
    "concat(soft, soft, over=t)": "[b 2*t d] Prob",
    "concat(p, pos, over=t)": "[b 2*t d] NonNeg",
    "narrow(soft, 0, 2, over=t)": "[b 2 d] Prob",
    "narrow(logs, 0, 2, over=t)": "[b 2 d]",
    "repeat_interleave(soft, C, over=d)": "[b t d*C] Prob over t",
    "tile(soft, C, over=t)": "[b C*t d] Prob",
    "index_select(soft, label, over=t)": "[b b d] Prob",
    "gather(soft, labels, over=t)": "[b d] Prob",
    "sort(soft, over=t)": "([b t d] Prob over t, [b t d] Index[t])",
    "sort(soft, over=d)": "([b t d] Prob, [b t d] Index[d])",
    "topk(soft, C, over=t)": "([b C d] Prob, [b C d] Index[t])",
    "tril(soft)": "[b t d] Prob",
    "tril(pos)": "[b t d] NonNeg",
    "pad(pos, 1, over=t)": "[b t+2 d] NonNeg",
    "pad(pos, 1, over=t, value=-1)": "[b t+2 d]",
    'pad(soft, 1, over=d, mode="replicate")': "[b t d+2] Prob over t",
    'pad(soft, 1, over=t, mode="replicate")': "[b t+2 d] Prob",
    "chunk(tok, 2, over=D)": "List[[b t D//2], 2]",
    "where(keep, p, 0)": "[b t d] Prob",
    "where(keep, p, -1)": "[b t d]",
    "where(labels > 0, labels, labels)": "[b d] Index[t]",
    # Reductions
    "mean(soft, over=b)": "[t d] Prob over t",
    "mean(soft, over=t)": "[b d] Prob",
    "mean(logs, over=b)": "[t d] Logit over t",
    "mean([soft, soft])": "[b t d] Prob over t",
    "sum(soft, over=b)": "[t d] NonNeg",
    "sum(pos, over=t)": "[b d] Positive",
    "sum(labels, over=d)": "[b] i64 NonNeg",
    "max(soft, over=b)": "[t d] Prob",
    "max(labels, over=d)": "[b] Index[t]",
    "median(pos, over=t)": "[b d] Positive",
    "prod(p, over=t)": "[b d] Prob",
    "cumprod(1 - p, over=t)": "[b t d] Prob",
    "cumsum(soft, over=t)": "[b t d] NonNeg",
    "cumsum(x, over=t)": "[b t d]",
    "argmax(x, over=t)": "[b d] Index[t]",
    "sample(x, over=t)": "[b d] Index[t]",
    "var(x, over=t)": "[b d] NonNeg",
    "norm(x, over=t)": "[b d] NonNeg",
    "entropy(x, over=t)": "[b d] NonNeg",
    "mse(x, y)": "[] NonNeg",
    'cross_entropy(x, labels, over=t, reduce="none")': "[b d] NonNeg",
    # Signs
    "sigmoid(relu(x))": "[b t d] Prob",
    "clamp(round(x), -1, t - 1) to i64": "[b t d] i64",
    "relu(x)": "[b t d] NonNeg",
    "abs(x)": "[b t d] NonNeg",
    "square(x)": "[b t d] NonNeg",
    "pow(x, 2)": "[b t d] NonNeg",
    "pow(x, 3)": "[b t d]",
    "exp(x)": "[b t d] Positive",
    "softplus(x)": "[b t d] Positive",
    "sqrt(pos)": "[b t d] Positive",
    "sqrt(p)": "[b t d] NonNeg",
    "rsqrt(pos)": "[b t d] Positive",
    "reciprocal(pos)": "[b t d] Positive",
    "clamp(x, min=0)": "[b t d] NonNeg",
    "clamp(x, min=1e-6)": "[b t d] Positive",
    "clamp(x, 0, 1)": "[b t d] Prob",
    "clamp(x, max=1)": "[b t d]",
    "clamp(pos, max=-1)": "[b t d]",
    "maximum(x, pos)": "[b t d] Positive",
    "minimum(x, pos)": "[b t d]",
    "minimum(p, pos)": "[b t d] Prob",
    "dropout(p)": "[b t d] NonNeg",
    "tanh(pos)": "[b t d] NonNeg",
    "cdist(x, bhd)": "[b t h] NonNeg",
    "resize(sigmoid(img), t, d)": "[b C t d] Prob",
    'resize(sigmoid(img), t, d, "bicubic")': "[b C t d]",
    # Positions
    "arange(t)": "[t] Index[t]",
    "randint(0, C, b)": "[b] Index[C]",
    "randint(-1, C, b)": "[b] i64",
    "arange(-1, 2)": "[3] i64",
    "randperm(t)": "[t] Index[t]",
}
BY_CHANCE = {
    "zeros(b)": "Prob",
    "pow(2, x)": "Positive",
    "rand(b)": "Prob",
    "linspace(1e-4, 0.02, t)": "Prob",
    "linspace(1, 2, t)": "Positive",
    "uniform(0, 2, t)": "NonNeg",
    "uniform(-1, 1, t)": "",
    "full(2.0, t)": "Positive",
    "full(3, t)": "Index[4]",
    "full(-3, t)": "",
    "zeros_like(labels)": "Index[1]",
    "arange(t - 1, -1, -1)": "Index[t]",
    "arange(t, -2, -1)": "",
}


@pytest.mark.parametrize(("expression", "expected"), TYPES.items())
def test_type(expression, expected):
    assert show(checked(expression, "", "")[0]) == expected


@pytest.mark.parametrize(("expression", "expected"), BY_CHANCE.items())
def test_a_kind_that_holds_by_chance_is_known_but_not_shown(expression, expected):
    type_, _ = checked(expression, "", "")
    assert show_kind(type_) == expected
    assert not expected or expected not in show(type_)
