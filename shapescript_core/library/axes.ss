# Axes

## Swaps the last two axes. `to` moves any axes.
fn transpose(x: [..s m n] Any) -> [..s n m] Any:
    torch = "{x}.mT"
    kind = "move"

## Merges all the axes but the first.
fn flatten(x: [b ..rest] Any) -> [b ?n] Any:
    rule = "flatten"

## Joins tensors end to end, at the position where any of them has the axis `over`.
fn concat(*parts: [..a d ..z] Any, over: Axes) -> [..a ?n ..z] Any:
    rule = "concat"

## Joins the tensors of a list end to end.
fn concat(xs: List[[..a d ..z] Any, n], over: Axes) -> [..a n*d ..z] Any:
    rule = "concat"

## Joins the tensors of a list along a new first axis.
fn stack(xs: List[[..s] Any, n]) -> [n ..s] Any where n >= 1:
    torch = "torch.stack(list({xs}))"
    kind = "move"

## The list of the slices along the first axis.
fn unstack(x: [n ..s] Any) -> List[[..s] Any, n]:
    torch = "list({x}.unbind())"
    kind = "move"

## Cuts an axis into parts of one size.
fn split(x: [..a d ..z] Any, size: dim, over: axis d) -> List[[..a size ..z] Any, d/size] where size >= 1, d >= 1, d % size == 0:
    torch = "list({x}.split({size}, {over}))"
    kind = "move"

## Cuts an axis into a tuple of parts, of the sizes listed.
fn split(x: [..a d ..z] Any, sizes: dims, over: Axes) -> Anything:
    rule = "split"

## Zeroes what lies above a diagonal of the last two axes.
fn tril(x: [..s m n] Any, diagonal: int = 0) -> [..s m n] Any:
    torch = "torch.tril({x}, diagonal={diagonal})"
    kind = "filled"

## The elements of `x` at the positions `i` along `over`. The result has the shape of `i`, in which
## the other axes of `x` are found as in broadcasting.
fn gather(x: [..a d ..z] Any, i: [..s] Index[d], over: Axes) -> [..s] Any:
    rule = "gather"

## `x`, with what `i` selects along `over` replaced by `v`, or with `add` increased by it.
fn put(x: [..a d ..z] Any, i: [..s] Index[d], v: [..s] Any, over: Axes, add: bool = False) -> [..a d ..z] Any:
    rule = "put"
