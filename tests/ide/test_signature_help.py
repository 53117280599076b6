import pytest

from shapescript_core.ide.signature_help import signature_help
from tests.support.cursors import fixture

HEAD = """\
from other import mix
model M(K: dim):
    fn forward(x: [b K], scale: float = 1.0) -> [b K]:
        return x
fn f(z: [b 4], net: M(4), nets: List[M(4), 2]):
    """
OTHER = "## Mixes them.\nfn mix(a: [n], c: [n], w: float = 0.5) -> [n]:\n    return a\n"


def helped(line):
    found = fixture(f"{HEAD}{line}\n    pass\n", other=OTHER)
    shown = signature_help(found.file, found.offset)
    return shown and shown.overloads[shown.active]


@pytest.mark.parametrize(
    ("line", "parameter"),
    [
        ("y = mix($0)", "a: [n]"),
        ("y = mix($0", "a: [n]"),
        ("y = mix(z, $0", "c: [n]"),
        ("y = mix(z$0, z)", "a: [n]"),
        ("y = mix(z[0, 1], (z, $0", "c: [n]"),
        ("y = mix(sum(z, over=b), $0", "c: [n]"),
        ("y = mix(z, w=$0", "w: float = 0.5"),
        ("y = mix(z, $0w=1, c=z)", "w: float = 0.5"),
        ("y = mix(z, w=1, $0", "c: [n]"),
        ("y = mix(\n        z,\n        $0\n    )", "c: [n]"),
        ("y = z |> mix($0", "c: [n]"),
        ("y = z |> mix(z, $0)", "w: float = 0.5"),
        ("y = z |> relu\n        |> net($0", "scale: float = 1.0"),
        ("y = net($0", "x: [b 4]"),
        ("y = nets[0]($0", "x: [b 4]"),
        ("y = net.forward(z, $0", "scale: float = 1.0"),
        ("y = M($0", "K: dim"),
        ("y: M($0", "K: dim"),
        ("y = mix(z, softmax(z, $0", "over: axis d"),
        ("y = zeros(1, 2, $0", "*sizes: dim"),
        ("for i in range(1, 2, $0", "step: int = 1"),
    ],
)
def test_the_active_parameter(line, parameter):
    overload = helped(line)
    assert overload.label[slice(*overload.parameters[overload.active])] == parameter


def test_the_label_and_the_doc():
    overload = helped("y = mix($0")
    assert overload.label == "mix(a: [n], c: [n], w: float = 0.5) -> [n]"
    assert overload.doc == "Mixes them."


def test_there_is_none_past_the_limit_on_brackets():
    assert helped("y = mix(" + "(" * 100 + "$0") is None


def test_no_parameter_is_active_past_the_last():
    assert helped("y = mix(z, z, 1, $0").active is None


@pytest.mark.parametrize("line", ["y = mix(z, z)$0", "y = ($0", "y = nothing($0", "y = z($0)"])
def test_there_is_none_outside_a_call(line):
    assert helped(line) is None


def test_an_overload_that_only_names_a_mistake_is_not_listed():
    found = fixture(f"{HEAD}y = max(z, $0)", other=OTHER)
    labels = [one.label for one in signature_help(found.file, found.offset).overloads]
    assert any("over:" in one for one in labels) and not any("other:" in one for one in labels)


@pytest.mark.parametrize("line", ["y = max(z, $0)", "y = max(z, $0", "y = z |> max($0"])
def test_the_overload_for_tensors_is_active_after_a_tensor(line):
    assert "over: axis" in helped(line).label
