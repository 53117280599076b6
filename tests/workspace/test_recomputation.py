"""An edit costs the items that it touches and those that used them, and no others."""

import pytest

from tests.workspace.projects import Project

FUNCTIONS = 1000
SHAPES = """
    dim D = 8
    dim C = 3
    const eps = 1e-5

    fn scale(x: [b D]) -> [b D]:
        return x * 2

    fn uses_scale(x: [b D]) -> [b D]:
        return scale(x)

    fn uses_that(x: [b D]) -> [b D]:
        return uses_scale(x)

    fn classify(z: [b C]) -> [b] Index[C]:
        return argmax(z + eps, over=C)

    model Net():
        layer body = Linear(D, D)
        layer head = Linear(D, C)

        fn features(x: [b D]) -> [b D]:
            return relu(body(x))

        fn forward(x: [b D]) -> [b C]:
            return features(x) |> head
"""
MAIN = """
    from shapes import D, Net, scale

    fn twice(x: [b D]) -> [b D]:
        return scale(scale(x))

    fn run(net: Net(), x: [b D]) -> [b 3]:
        return net(x)

    fn alone(x: [n]) -> [n]:
        return -x
"""


def checked(files):
    project = Project(files)
    assert not any(map(project.codes, project.names))
    return project


def cost(project, name, old, new):
    """How many items an edit makes the workspace parse, and the names of those it checks."""
    workspace = project.workspace

    def bodies():
        return {item: item.body.value for n in project.names for item in project.file(n).items}

    parses, checks, before = workspace.parses, workspace.checks, bodies()
    project.replace(name, old, new)
    for one in project.names:
        project.codes(one)
    redone = [item for item, body in bodies().items() if body is not before.get(item)]
    assert workspace.checks - checks == len(redone)
    return workspace.parses - parses, sorted(item.name or item.keyword for item in redone)


@pytest.fixture
def project():
    return checked({"shapes.ss": SHAPES, "main.ss": MAIN})


@pytest.fixture(scope="module")
def large():
    functions = [
        f"fn f{n}(x: [b D]) -> [b D]:\n    y = f{n - 1}(x)\n    y *= {n}.5\n    return y\n\n"
        for n in range(1, FUNCTIONS + 1)
    ]
    text = "dim D = 8\nfn f0(x: [b D]) -> [b D]:\n    return x\n" + "".join(functions)
    assert text.count("\n") > 5000
    return checked({"main.ss": text})


def test_an_edit_in_one_body_of_a_large_file(large):
    assert cost(large, "main.ss", "*= 500.5", "*= 500.25") == (1, ["f500"])


def test_a_new_line_costs_the_items_below_it_nothing(large):
    assert cost(large, "main.ss", "*= 2.5\n", "*= 2.5\n    y += 1\n") == (1, ["f2"])


def test_a_new_item_costs_the_others_nothing(large):
    assert cost(large, "main.ss", "fn f7(", "fn g():\n    pass\n\nfn f7(") == (1, ["g"])


def test_an_unclosed_bracket_costs_one_item(large):
    assert cost(large, "main.ss", "*= 900.5", "*= (900.5") == (1, ["f900"])
    assert large.codes("main.ss") == ["E0101"]
    assert cost(large, "main.ss", "*= (900.5", "*= 900.5") == (1, ["f900"])


def test_a_moved_diagnostic_has_its_new_line(project):
    project.replace("main.ss", "-x", "-y")
    assert "main.ss:11:" in project.report("main.ss")
    assert cost(project, "main.ss", "return net(x)\n", "return net(x)\n\n\n")[1] in ([], ["run"])
    assert "main.ss:13:" in project.report("main.ss")


def test_the_same_text_costs_nothing(project):
    assert cost(project, "shapes.ss", "x * 2", "x * 2") == (0, [])


def test_an_edit_in_a_body_leaves_its_callers_alone(project):
    assert cost(project, "shapes.ss", "x * 2", "x * 3") == (1, ["scale"])


def test_an_edit_in_one_method(project):
    assert cost(project, "shapes.ss", "relu(", "tanh(") == (1, ["features"])


def test_an_edit_of_a_layer_rechecks_the_methods_that_use_it(project):
    parses, names = cost(project, "shapes.ss", "Linear(D, D)", "Linear(D, 4)")
    assert (parses, set(names) - {"Net"}) == (1, {"body", "features"})
    assert project.codes("shapes.ss") == ["E0401"]


def test_an_edit_of_a_signature_rechecks_its_users_in_every_file(project):
    parses, names = cost(project, "shapes.ss", "fn scale(x: [b D])", "fn scale(x: [b D], by: int)")
    assert (parses, set(names) - {"import"}) == (1, {"scale", "uses_scale", "twice"})
    assert project.codes("shapes.ss") == ["E0301"]
    assert set(project.codes("main.ss")) == {"E0301"}


def test_an_edit_of_a_dim_rechecks_its_users_in_every_file(project):
    parses, names = cost(project, "shapes.ss", "dim C = 3", "dim C = 4")
    assert (parses, set(names) - {"Net"}) == (1, {"C", "classify", "head", "forward", "run"})
    assert project.codes("main.ss") == ["E0401"]


def test_an_edit_of_a_const_rechecks_its_users(project):
    assert cost(project, "shapes.ss", "1e-5", "1e-6") == (1, ["classify", "eps"])
