# Numbers, lists and text

## The ratio of a circle's circumference to its diameter.
const pi = 3.141592653589793

## Infinity.
const inf = 1e308 * 10.0

## The one number in a tensor without axes.
fn item(x: []) -> float:
    torch = "{x}.item()"
    kind = "select"

## The one whole number in a tensor without axes.
fn item(x: [] Int) -> int:
    torch = "{x}.item()"

## The one truth value in a mask without axes.
fn item(x: [] Mask) -> bool:
    torch = "{x}.item()"

## The square root of a number.
fn sqrt(x: float) -> float:
    torch = "math.sqrt({x})"
    kind = "sqrt"

## The largest of some numbers.
fn max(a: float, b: float, *more: float) -> float:
    rule = "extreme"
    sizes = True

## The smallest of some numbers.
fn min(a: float, b: float, *more: float) -> float:
    rule = "extreme"
    sizes = True

## The nearest whole number.
fn round(x: float) -> int:
    torch = "round({x})"
    rule = "rounding"

## A number without its fraction.
fn int(x: float) -> int:
    torch = "int({x})"
    rule = "rounding"

## The length of a list, a tuple or a string, or the size of a tensor's first axis.
fn len(x: Anything) -> int:
    rule = "len"
    sizes = True

## The whole numbers from 0 up to `stop`, which is left out.
fn range(stop: int) -> List[int]:
    torch = "range({stop})"
    rule = "range"

## The whole numbers from `start` up to `stop`, which is left out, `step` apart.
fn range(start: int, stop: int, step: int = 1) -> List[int]:
    torch = "range({start}, {stop}, {step})"
    rule = "range"

## Tuples of the elements of several lists or streams, until the shortest ends.
fn zip(*sources: Anything) -> List[Anything]:
    rule = "zip"
    lazy = True

## Each element with its number.
fn enumerate(source: Anything, start: int = 0) -> List[(int, Anything)]:
    torch = "enumerate({source}, start={start})"
    rule = "enumerate"
    lazy = True

## The elements from the last to the first.
fn reversed(source: Anything) -> List[Anything]:
    rule = "reversed"
    lazy = True

## Prints values. With several processes, only the first does.
fn print(*values: Anything, sep: str = " ", end: str = "\n"):
    torch = "train.show(*{values}, sep={sep}, end={end})"
