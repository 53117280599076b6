"""Code that converts values, and that receives them from outside the program."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from shapescript_core.check import code as ir
from shapescript_core.check.analysis import Symbol
from shapescript_core.check.context import Context
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Shape
from shapescript_core.types.kinds import DTYPE_CLASSES, TORCH_DTYPES

Change = Callable[[ir.Code], ir.Code]


def dtype_code(dtype: str) -> ir.Code:
    if dtype == "complex":
        return ir.template("ops.complex_of({dtype})", dtype=ir.DTYPE)
    return ir.DTYPE if dtype in DTYPE_CLASSES else ir.template(f"torch.{TORCH_DTYPES[dtype]}")


def cast(code: ir.Code, dtype: str) -> ir.Code:
    return ir.template("{x}.to({dtype})", x=code, dtype=dtype_code(dtype))


def filled(number: ir.Code, shape: Shape, dtype: str) -> ir.Code:
    text = "torch.full({shape}, {value}, dtype={dtype}, device={device})"
    parts = {"dtype": dtype_code(dtype), "device": ir.DEVICE}
    return ir.template(text, shape=ir.shape(shape), value=number, **parts)


def once(code: ir.Code, name: str) -> tuple[ir.Code, Change]:
    """A stand-in for `code` that may be used often, and what to wrap around its users."""
    if isinstance(code, (ir.Local, ir.Const)) or (isinstance(code, ir.Member) and not code.owner):
        return code, unchanged
    local = ir.Local(Symbol(name, "temporary", None))
    return local, partial(ir.Let, local, code)


def unchanged(code: ir.Code) -> ir.Code:
    return code


def each_element(cx: Context, code: ir.Code, change: Change) -> ir.Code:
    element = cx.temporary("element")
    with cx.branch():
        changed = cx.guarded(change(element))
    if changed is element:
        return code
    return ir.Comprehension([ir.Loop(element, code)], changed)


def each_part(code: ir.Code, changes: Sequence[Change]) -> ir.Code:
    whole, wrap = once(code, "parts")
    parts = [ir.template(f"{{x}}[{index}]", x=whole) for index in range(len(changes))]
    changed = [change(part) for change, part in zip(changes, parts, strict=True)]
    return code if changed == parts else wrap(ir.Items(changed))


def if_present(cx: Context, code: ir.Code, change: Change) -> ir.Code:
    whole, wrap = once(code, "value")
    with cx.branch():
        changed = cx.guarded(change(whole))
    if changed is whole:
        return code
    return wrap(ir.Choice(ir.template("{x} is None", x=whole), ir.NOTHING, changed))


def map_tensors(
    cx: Context, code: ir.Code, type_: ty.Type, change: Callable[[ir.Code, ty.Tensor], ir.Code]
) -> ir.Code:
    def inside(part: ty.Type) -> Change:
        return lambda inner: map_tensors(cx, inner, part, change)

    match type_:
        case ty.Tensor():
            return change(code, type_)
        case ty.Tuple():
            return each_part(code, [inside(element) for element in type_.elements])
        case ty.List():
            return each_element(cx, code, inside(type_.element))
        case ty.Union():
            return if_present(cx, code, inside(ty.present(type_)))
    return code


def python_call(callee: ir.Code, positional: ir.Code, arguments: Mapping[str, ir.Code]) -> ir.Code:
    """`positional` counts the arguments that go by position. The others go by name."""
    if not arguments or (isinstance(positional, ir.Const) and positional.value == len(arguments)):
        return ir.Call(callee, [(None, one) for one in arguments.values()], "plain")
    given: list[tuple[str | None, ir.Code]] = [(None, callee), (None, positional)]
    return ir.Call(ir.template("ops.call_python"), [*given, *arguments.items()], "plain")


def received(
    cx: Context,
    code: ir.Code,
    type_: ty.Type,
    names: Sequence[ty.Generic],
    subject: ir.Code,
    scope: str = "foreign",
) -> ir.Code:
    """`code`, checked to have `type_`, and then put at the call's precision and device."""
    if isinstance(type_, ty.Stream):
        element = cx.temporary("element")
        assert isinstance(subject, ir.Const)
        about = ir.Const(f"an element of {subject.value}")
        body = received(cx, element, type_.element, type_.fresh, about)
        check = ir.Lambda([element], [ty.ANYTHING], [], body)
        text = "checks.Each({stream}, {check}, {subject})"
        return ir.template(text, stream=code, check=check, subject=subject)

    def placed(tensor: ir.Code, declared: ty.Tensor) -> ir.Code:
        parts = {"device": ir.DEVICE, "dtype": dtype_code(declared.dtype)}
        return ir.template("{x}.to({device}, {dtype})", x=tensor, **parts)

    checked = ir.Checked(cx.guarded(code), type_, list(names), subject, scope)
    return map_tensors(cx, checked, type_, placed)
