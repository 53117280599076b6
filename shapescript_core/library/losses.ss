# Losses

## The cross-entropy of logits against labels.
fn cross_entropy(
    logits: [..a c ..z] Logit over c,
    target: [..a ..z] Index[c],
    over: axis c,
    weight: [c] | None = None,
    label_smoothing: float = 0.0,
    reduce: str = "mean",
) -> [..a ..z] NonNeg where c >= 1:
    torch = "kernels.cross_entropy({logits}, {target}, {over}, weight={weight}, label_smoothing={label_smoothing}, reduction={reduce})"
    rule = "loss"
    reduce = ("mean", "sum", "none")

## The cross-entropy of logits against distributions.
fn cross_entropy(
    logits: [..a c ..z] Logit over c,
    target: [..a c ..z] Prob over c,
    over: axis c,
    weight: [c] | None = None,
    label_smoothing: float = 0.0,
    reduce: str = "mean",
) -> [..a ..z] NonNeg where c >= 1:
    torch = "kernels.cross_entropy({logits}, {target}, {over}, weight={weight}, label_smoothing={label_smoothing}, reduction={reduce})"
    rule = "loss"
    reduce = ("mean", "sum", "none")

## The negative log-likelihood of labels.
fn nll(log_probs: [..a c ..z] LogProb over c, target: [..a ..z] Index[c], over: axis c, reduce: str = "mean") -> [..a ..z] NonNeg:
    torch = "kernels.reduced(-{log_probs}.gather({over}, {target}.unsqueeze({over})).squeeze({over}), {reduce})"
    rule = "loss"
    reduce = ("mean", "sum", "none")

## The Kullback-Leibler divergence of the prediction from `target`.
fn kl_div(log_probs: [..a c ..z] LogProb over c, target: [..a c ..z] Prob over c, over: axis c, reduce: str = "mean") -> [..a ..z] NonNeg:
    torch = "kernels.reduced(F.kl_div({log_probs}, {target}, reduction='none').sum({over}), {reduce})"
    rule = "loss"
    reduce = ("mean", "sum", "none")

## The binary cross-entropy of probabilities.
fn bce(probs: [..s] Prob, target: [..s] Prob, reduce: str = "mean") -> [..s] NonNeg:
    torch = "F.binary_cross_entropy({probs}, {target}, reduction={reduce})"
    rule = "loss"
    reduce = ("mean", "sum", "none")

## The binary cross-entropy of logits.
fn bce_with_logits(logits: [..s] Logit, target: [..s] Prob, reduce: str = "mean") -> [..s] NonNeg:
    torch = "F.binary_cross_entropy_with_logits({logits}, {target}, reduction={reduce})"
    rule = "loss"
    reduce = ("mean", "sum", "none")

## The squared error.
fn mse(prediction: [..s], target: [..s], reduce: str = "mean") -> [..s] NonNeg:
    torch = "F.mse_loss({prediction}, {target}, reduction={reduce})"
    rule = "loss"
    reduce = ("mean", "sum", "none")
