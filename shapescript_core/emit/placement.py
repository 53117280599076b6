"""Checks that the arguments of a call agree in precision and device, and with any weights."""

from shapescript_core.db.imports import devices_of
from shapescript_core.emit import python as py
from shapescript_core.emit.value_checks import Checks, Part, Reference, Subject, check_device
from shapescript_core.ir import nodes as ir
from shapescript_core.passes.implicit import may_show, shows
from shapescript_core.types import model as ty


def check_placement(checks: Checks) -> None:
    precision, device = _reference(checks, "dtype"), _reference(checks, "device")
    if precision and precision.source is None:
        checks.each(lambda part: checks.dtypes(part, None) if shows(part.type, "dtype") else None)
    checks.each(lambda part: checks.dtypes(part, precision))
    if device:
        tensors = [one.whole for one in checks.subjects if isinstance(one.type, ty.Tensor)]
        _check_devices(checks, tensors, device)
        if tensors:
            _check_weights(checks, next((x for x in tensors if shows(x.type, "dtype")), tensors[0]))


def _name(subject: Subject) -> str:
    assert isinstance(subject.code, ir.Local)
    return f"`{subject.code.symbol.name}`"


def _reference(checks: Checks, what: str) -> Reference | None:
    """The `dtype` or `device` of the first argument that has one."""
    writer, subjects = checks.writer, checks.subjects
    showing = [part for one in subjects for part in ty.parts(one.type) if shows(part, what)]
    if first := next((one for one in subjects if shows(one.type, what)), None):
        x = writer.expr(first.code)
        read = py.attribute(x, what)
        if what == "dtype" and len(showing) > 1:
            # Each read is a call into PyTorch.
            read = writer.stored(writer.fresh(f"{x.text}_dtype"), read)
        return Reference(read, _name(first), first.code)
    holders = [one.code for one in subjects if may_show(one.type, what)]
    if not holders or not showing:
        return None
    found = writer.filled(f"ops.{what}_of(None, *{{holders}})", holders=ir.Items(holders))
    return Reference(writer.stored(writer.fresh(what), found), "another argument")


def _check_devices(checks: Checks, tensors: list[Part], device: Reference) -> None:
    """`tensors` are the arguments that are tensors themselves."""
    writer = checks.writer
    allowed = devices_of(writer.item.file)
    if len(tensors) > 1 or (tensors and allowed):
        pairs = writer.inline(ir.Items([ir.Items([checks.site(x), x.code]) for x in tensors]))
        with writer.apart() as body:
            writer.write("", writer.filled(f"checks.devices({allowed!r}, *{{pairs}})", pairs=pairs))
        if allowed and "cpu" not in allowed:
            writer.lines += body
        else:
            on_cpu = py.joined(
                "and", *(py.attribute(writer.expr(x.code), "is_cpu") for x in tensors)
            )
            writer.nest("if ", py.negated(on_cpu), body)

    def check_held(part: Part) -> None:
        if isinstance(part.type, ty.Tensor) and all(part.code is not x.code for x in tensors):
            check_device(checks, part, device)
            if allowed and not tensors:
                checks.unless(part, "", f"allowed({{x}}, {allowed!r})")

    checks.each(check_held)


def _check_weights(checks: Checks, tensor: Part) -> None:
    writer = checks.writer
    models = [
        (one.code, f"the weights of {_name(one)}")
        for one in checks.subjects
        if any(map(ty.is_callable, ty.parts(one.type)))
    ]
    if writer.model and not writer.is_constructor and writer.module.has_weights(writer.model):
        models.append((writer.me, "the weights"))
    for model, name in models:
        action = f"weights({{x}}, {{model}}, {name!r}, {shows(tensor.type, 'dtype')})"
        checks.unless(tensor, "", action, model=model)
