"""Calls of the library's declarations: their dtypes, their kinds and their PyTorch spelling."""

import re
from dataclasses import replace
from functools import cache, partial

from shapescript_core.check import code as ir
from shapescript_core.check.analysis import Symbol, Value
from shapescript_core.check.conversions import cast, dtype_code, if_present, map_tensors
from shapescript_core.check.demands import as_element, require_demands, require_option
from shapescript_core.check.elements import (
    common_dtype,
    fit_kind,
    fit_tensor,
    tensor_of,
    wrong_dtype,
)
from shapescript_core.check.fitting import as_tensor, convert, option_for
from shapescript_core.check.invocation import Invocation
from shapescript_core.check.numbers import constant_of, is_number
from shapescript_core.check.outline import index_of
from shapescript_core.check.over import Merge, positions
from shapescript_core.check.result_kinds import result_kind
from shapescript_core.sizes import SizeList
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis, Shape, has_group, same_shape
from shapescript_core.types.kinds import DTYPE_CLASSES, EXPLICIT_FLOATS
from shapescript_core.types.printing import size_name
from shapescript_core.types.substitute import Substitution

_HOLE = re.compile(r"(\w=)?\{(\w+)\}")
_ELEMENTWISE_RULES = ("broadcast", "clamp", "spread", "loss", "ignoring_loss")


def call_builtin(
    call: Invocation, text: str | None = None, shape: Shape | None = None, **parts: ir.Code
) -> Value:
    """What a declaration means. A rule may give the template, some holes and the result's shape."""
    cx, signature = call.cx, call.signature
    if call.outline.axes:
        _merge_companions(call)
    substitute = call.solve()
    dtypes = _fit_arguments(call, substitute)
    call.require_where(substitute)
    require_demands(call)
    for stated in call.trait("training") or ():
        condition = stated.substitute(substitute.sizes)
        if not cx.facts.proves(condition):
            when = ir.template("{layer}.training", layer=_receiver(call))
            reason = f"`{call.site.name}`, in training,"
            cx.guards.append(ir.Guard(condition, reason, cx.span(call.site.written), when))
    if signature.symbol.kind == "model":
        model = ty.Model(signature, _known_sizes(call))
        return call.finish(model, spelled(call, call.trait("torch")))
    result = result_kind(call, _with_dtypes(substitute(signature.result), dtypes))
    if shape is not None and isinstance(result, ty.Tensor):
        result, call.fresh = replace(result, shape=shape), []
    text = text or _template(call)
    if text and call.trait("joins"):
        text = joining_safely(text, *dtypes.values())
    if text is None:
        arguments: list[tuple[str | None, ir.Code]] = [
            (None, value.code) for value in call.arguments.values()
        ]
        code: ir.Code = ir.Call(_receiver(call), arguments, "plain")
    else:
        code = spelled(call, text, **parts)
    return call.finish(result, restored_precision(call, code, result))


def joining_safely(text: str, dtype: str = "float") -> str:
    return f"kernels.without_autocast(lambda: {text})" if dtype in ("f16", "bf16") else text


def _axis_parameter(call: Invocation) -> tuple[ty.Over, ty.Parameter] | None:
    """The type of `over`, and the first parameter that has its axis."""
    for name, operand in call.outline.axes.items():
        if name in call.arguments:
            over = call.outline.parameters[name].type
            return (over, operand) if operand and isinstance(over, ty.Over) else None
    return None


def _template(call: Invocation) -> str | None:
    """A shortcut serves if it has every argument's hole."""
    for shortcut in ("plain", "all", "last", "matrix"):
        text: str | None = call.trait(shortcut)
        if text and call.arguments.keys() - _holes(text) <= {"over"} and _suits(call, shortcut):
            return text
    template: str | None = call.trait("torch")
    return template


def _suits(call: Invocation, shortcut: str) -> bool:
    """Whether the axis stands where the shortcut needs it."""
    if shortcut == "all":
        return bool(call.merge and not call.is_merged_in_code and len(call.merge.shape) == 1)
    if shortcut == "plain" or not (found := _axis_parameter(call)):
        return shortcut == "plain"
    over, operand = found
    assert isinstance(operand.type, ty.Tensor)
    after = operand.type.shape[index_of(operand.type.shape, over) + 1 :]
    if Substitution(call.site.bindings).shape(after):
        return False
    shape = tensor_of(call.arguments[operand.name]).shape
    return shortcut == "last" or (len(shape) == 2 and not has_group(shape))


def _merge_companions(call: Invocation) -> None:
    """Where `over` merges several axes of one operand, it merges them in the others too."""
    found = _axis_parameter(call)
    if found is None or len(call.arguments) < 3:
        return
    cx, (over, first) = call.cx, found
    others = [
        (parameter.name, value, tensor)
        for parameter, value in call.given()
        if parameter is not first
        and isinstance(declared := ty.present(parameter.type), ty.Tensor)
        and index_of(declared.shape, over) >= 0
        and isinstance(tensor := ty.present(value.type), ty.Tensor)
    ]
    operand, named = call.arguments[first.name], call.arguments["over"]
    axes = tuple(tensor_of(operand).shape[at] for at in positions(cx, operand, named))
    if len(axes) == 1 and not has_group(axes):
        return
    for name, value, tensor in others:
        chosen = positions(cx, replace(value, type=tensor), named)
        if same_shape(axes, tuple(tensor.shape[at] for at in chosen), cx.facts):
            merge = Merge.of(tensor.shape, chosen)
            type_: ty.Type = merge.type(tensor)
            if tensor is value.type:
                code = merge.done(value.code)
            else:
                type_, code = ty.optional(type_), if_present(cx, value.code, merge.done)
            call.arguments[name] = Value(type_, code, value.node)


def restored_precision(call: Invocation, code: ir.Code, result: ty.Type) -> ir.Code:
    """Autocast changes the precision of some operations, but an explicit dtype must hold."""
    for one in ty.parts(result):
        if isinstance(one, ty.Tensor) and one.dtype in EXPLICIT_FLOATS:
            return map_tensors(call.cx, call.cx.guarded(code), result, partial(_restored, call))
    return code


def _restored(call: Invocation, code: ir.Code, tensor: ty.Tensor) -> ir.Code:
    changes = tensor.dtype in ("f16", "bf16") or (tensor.dtype == "f32" and call.trait("lowers"))
    return cast(code, tensor.dtype) if changes else code


def _known_sizes(call: Invocation) -> ty.Bindings:
    """A flag that is only known at run time is no part of a layer's type."""
    sizes = call.site.bindings
    for name, value in call.arguments.items():
        flag = call.outline.parameters[name].type
        if isinstance(flag, ty.Int) and flag.word == "flag" and constant_of(value.type) is None:
            sizes = {own: size for own, size in sizes.items() if own is not size_name(flag)}
    return sizes


def _receiver(call: Invocation) -> ir.Code:
    code = call.callee.code
    return code.owner if isinstance(code, ir.Member) and code.owner else code


def _fit_arguments(call: Invocation, substitute: Substitution) -> dict[str, str]:
    """Converts the arguments. Gives the dtype that each of its dtype words stands for."""
    cx, arguments, outline = call.cx, call.arguments, call.outline
    dtypes = _class_dtypes(call) if outline.classes else {}
    for name in call.trait("adapts") or ():
        if name in arguments and is_number(arguments[name].type):
            arguments[name] = as_element(cx, arguments[name], *dtypes.values() or ["float"])
    if call.signature.symbol.kind == "method" and call.trait("kind") is None:
        # A layer's weights are at the working precision.
        dtypes["float"] = "float"
    for name, value in arguments.items():
        parameter = outline.parameters[name]
        wanted = parameter.type
        if name in outline.converted:
            # Sizes agree already. Only a kind, or what is nested, can mention one that matters.
            is_plain = type(wanted) is ty.Int or (type(wanted) is ty.Tensor and not wanted.kind)
            wanted = wanted if is_plain else substitute(wanted)
            wanted = _with_dtypes(wanted, dtypes) if name in outline.classes else wanted
            arguments[name] = _converted(call, parameter, value, wanted)
        elif isinstance(wanted, ty.Str):
            require_option(call, name, value)
    return dtypes


def _class_dtypes(call: Invocation) -> dict[str, str]:
    met: dict[str, list[Value]] = {}
    for name, value in call.arguments.items():
        declared = call.outline.parameters[name].type
        for word, tensor in _tensors(declared, value.type) if name in call.outline.classes else ():
            one = value if tensor is value.type else Value(tensor, value.code, value.node)
            if word in DTYPE_CLASSES:
                if tensor.dtype not in DTYPE_CLASSES[word]:
                    raise wrong_dtype(call.cx, one, word)
                met.setdefault(word, []).append(one)
    elementwise = call.trait("rule") in _ELEMENTWISE_RULES
    return {word: common_dtype(call.cx, values, elementwise) for word, values in met.items()}


def _converted(call: Invocation, parameter: ty.Parameter, value: Value, wanted: ty.Type) -> Value:
    cx, target = call.cx, call.target(parameter)
    if isinstance(wanted, ty.Union) and isinstance(value.type, ty.Tensor):
        wanted = option_for(value.type, wanted)
    if not isinstance(wanted, ty.Tensor):
        code = convert(cx, value, wanted, target)
    else:
        value = as_tensor(cx, value, wanted.dtype)
        if tensor_of(value).dtype != wanted.dtype and parameter.name in call.outline.classes:
            code = cast(fit_kind(cx, value, wanted, target), wanted.dtype)
        else:
            code = fit_tensor(cx, value, wanted, target)
    return value if code is value.code else replace(value, code=code)


def _tensors(declared: ty.Type, actual: ty.Type) -> list[tuple[str, ty.Tensor]]:
    """Each tensor in `actual`, with the dtype word that `declared` has for it."""
    if isinstance(declared, ty.Tensor) and isinstance(actual, ty.Tensor):
        return [(declared.dtype, actual)]
    if isinstance(declared, ty.Union) or isinstance(actual, ty.Union):
        return _tensors(ty.present(declared), ty.present(actual))
    if isinstance(declared, ty.List) and isinstance(actual, ty.List):
        return _tensors(declared.element, actual.element)
    if isinstance(declared, ty.Tuple) and isinstance(actual, ty.Tuple):
        return [
            pair
            for parts in zip(declared.elements, actual.elements, strict=True)
            for pair in _tensors(*parts)
        ]
    return []


def _with_dtypes(type_: ty.Type, dtypes: dict[str, str]) -> ty.Type:
    if isinstance(type_, ty.Tensor):
        dtype = dtypes.get(type_.dtype, "float") if type_.dtype in DTYPE_CLASSES else type_.dtype
        return type_ if dtype == type_.dtype else ty.Tensor(type_.shape, dtype, type_.kind)
    match type_:
        case ty.Tuple():
            return ty.Tuple(tuple(_with_dtypes(element, dtypes) for element in type_.elements))
        case ty.Union():
            return ty.Union(tuple(_with_dtypes(option, dtypes) for option in type_.options))
        case ty.List():
            return replace(type_, element=_with_dtypes(type_.element, dtypes))
    return type_


@cache
def _holes(text: str) -> dict[str, bool]:
    """Each hole, and whether it only stands for keyword arguments."""
    holes: dict[str, bool] = {}
    for keyword, name in _HOLE.findall(text):
        holes[name] = holes.get(name, True) and bool(keyword)
    return holes


def spelled(call: Invocation, text: str, **extra: ir.Code) -> ir.Code:
    """`text` with its holes filled. A keyword is left out if its argument was."""
    holes, arguments = _holes(text), call.arguments
    parts: dict[str, ir.Code] = {"self": _receiver(call)} if "self" in holes else {}
    unused: list[ir.Code] = []
    for name in (*call.assigned, *call.outline.variadic):
        if name in holes and name in arguments:
            parts[name] = arguments[name].code
        elif name in arguments and name not in extra:
            unused.append(arguments[name].code)
    parts |= extra
    for name, is_keyword in holes.items():
        if name not in parts and not (is_keyword and name in call.outline.parameters):
            parts[name] = _implied(call, name)
    code: ir.Code = ir.Template(text, parts)
    for argument in unused:
        if type(argument) is not ir.Const and any(
            isinstance(part, (ir.Bind, ir.Guard, ir.Call)) for part in ir.walk(argument)
        ):
            code = ir.Let(ir.Local(Symbol("_", "temporary", None)), argument, code)
    return code


def _implied(call: Invocation, name: str) -> ir.Code:
    for generic, value in call.site.bindings.items():
        if generic.name == name:
            if isinstance(value, SizeList):
                return ir.SizeOf(value)
            return ir.size(value.size) if isinstance(value, Axis) else ir.shape(value)
    ambient = {"dtype": dtype_code("float"), "device": ir.DEVICE, "training": ir.TRAINING}
    return ambient.get(name) or call.argument(name).code
