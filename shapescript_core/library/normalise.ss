# Normalising

## Turns logits into a distribution along `over`.
fn softmax(x: [..a d ..z] Logit over d, over: axis d) -> [..a d ..z] Prob over d where d >= 1:
    torch = "torch.softmax({x}, dim={over})"
    kind = "softmax"

## The logarithm of `softmax`, computed without losing precision.
fn log_softmax(x: [..a d ..z] Logit over d, over: axis d) -> [..a d ..z] LogProb over d where d >= 1:
    torch = "torch.log_softmax({x}, dim={over})"
    kind = "softmax"
