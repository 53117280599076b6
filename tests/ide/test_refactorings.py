import pytest

from shapescript_core.ide.refactorings import refactorings
from tests.support.cursors import fixture
from tests.support.edits import apply, assert_clean, program


def refactored(source, title):
    """The text after the refactoring with that title, or None. Every one must check."""
    marked = fixture(source)
    assert_clean(marked)
    before, result = marked.file.text, None
    for action in refactorings(marked.workspace, marked.file, marked.offset, marked.end):
        assert marked.file.text == before
        changed = fixture(source)
        apply(changed, action.edits)
        assert_clean(changed)
        if result is None and action.title.startswith(title):
            result = changed.file.text
    return result


def function(body, result=""):
    lines = body.replace("\n", "\n    ")
    return f"fn f(x: [b d], w: [d c], on: bool){result}:\n    {lines}\n"


def assert_becomes(title, before, after):
    assert refactored(function(before), title) == (after and function(after))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("$0p = softmax(x @ w, over=c)", "p: [b c] Prob over c = softmax(x @ w, over=c)"),
        ("pair$0 = x, 2", "pair: ([b d], int) = x, 2"),
        ("$0n = b + 1", "n: int = b + 1"),
        ("$0y: [b d] = x", None),
        ("y = $0x", None),
    ],
)
def test_adds_a_type(before, after):
    assert_becomes("Add the type", before, after)


def test_adds_a_type_to_a_member():
    source = "model M(D: dim):\n    param $0w = randn(D, 2)\n"
    assert refactored(source, "Add the type") == source.replace("$0w", "w: [D 2]")


@pytest.mark.parametrize(
    ("calls", "pipeline"),
    [
        ("_ = sum($0tanh(x @ w), over=c)", "_ = x @ w $0|> tanh |> sum(over=c)"),
        ("_ = 2 * $0tanh(relu(x))", "_ = 2 * (x $0|> relu |> tanh)"),
        ("_ = $0tanh(x to [d b]) to f64", "_ = x to [d b] $0|> tanh to f64"),
        ("_ = lerp(x, $0tanh(x), 0.5)", "_ = lerp(x, x $0|> tanh, 0.5)"),
        ("_ = x if on else $0tanh(x)", "_ = x if on else (x $0|> tanh)"),
    ],
)
def test_to_a_pipeline_and_back(calls, pipeline):
    assert_becomes("Write as a pipeline", calls, pipeline.replace("$0", ""))
    assert_becomes("Write as nested", pipeline, calls.replace("$0", ""))


def test_pipelines_that_build_a_model_or_span_lines():
    source = "fn main():\n    _ = ones(3) |> $0Linear(3, 2)\n"
    assert "_ = Linear(3, 2)(ones(3))\n" in refactored(source, "Write as nested")
    assert_becomes(
        "Write as nested", "_ = (\n    x\n    |> $0relu\n    |> tanh\n)", "_ = tanh(relu(x))"
    )
    assert_becomes("Write as nested", "_ = x  # first\n    |> $0relu", None)
    assert_becomes("Write as a pipeline", "_ = x |> $0lerp(tanh(x), 0.5)", None)
    assert_becomes("Write as a pipeline", "_ = $0zeros(b, d)", None)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("_ = 2 * ($0x + 1$0)", "value = x + 1\n_ = 2 * value"),
        ("value = x\n_ = $0 (value @ w) $0* 2", "value = x\nvalue2 = value @ w\n_ =  value2 * 2"),
        ("_ = $0x |> relu$0 |> tanh", "value = x |> relu\n_ = value |> tanh"),
        ("_ = dropout(x, p=$01 / 4$0)", "p = 1 / 4\n_ = dropout(x, p=p)"),
        (
            "if on:\n    print($0x +\n        1$0)",
            "if on:\n    value = (x +\n        1)\n    print(value)",
        ),
        ('print(f"{$0b + 1$0}")', 'value = b + 1\nprint(f"{value}")'),
        ("_ = $0x + 1$0 * 2", None),
        # These are not computed just once before the statement.
        ("_ = x if on else $0x + 1$0", None),
        ("_ = on and $0b // d > 1$0", None),
        ("_ = [$0randn(2)$0 for _ in range(3)]", None),
        ("n = 0\nwhile $0n < 3$0:\n    n += 1", None),
        ("if on:\n    pass\nelif $0b > 1$0:\n    pass", None),
        ("if on: print($0b + 1$0)", None),
    ],
)
def test_extracts_a_variable(before, after):
    assert_becomes("Extract a variable", before, after)


@pytest.mark.parametrize(
    ("before", "after", "new"),
    [
        (
            "_ = 2 * ($0x @ w |> relu$0)",
            "_ = 2 * extracted(x, w)",
            "(x: [b d], w: [d c]) -> [b c] NonNeg:\n    return x @ w |> relu",
        ),
        (
            "_ = $0randn(b, c)$0",
            "_ = extracted(b, c)",
            "(b: dim, c: dim) -> [b c]:\n    return randn(b, c)",
        ),
        (
            "v = sum(x, over=d)\n_ = $0v[v > 0]$0",
            "v = sum(x, over=d)\n_ = extracted(v)",
            "(v: [b]) -> [?selected]:\n    return v[v > 0]",
        ),
        (
            "$0y = x @ w\nz = y * 2  # twice\nx = -x$0\nprint(x, z)",
            "x, z = extracted(x, w)\nprint(x, z)",
            "(x: [b d], w: [d c]) -> ([b d], [b c]):\n"
            "    y = x @ w\n    z = y * 2  # twice\n    x = -x\n    return x, z",
        ),
        (
            "y = x\n$0if on:\n    y = -x$0\nprint(y)",
            "y = x\ny = extracted(on, x, y)\nprint(y)",
            "(on: bool, x: [b d], y: [b d]) -> [b d]:\n    if on:\n        y = -x\n    return y",
        ),
        (
            "for i in range(3):\n    $0print(x)\n    x += i$0",
            "for i in range(3):\n    x = extracted(x, i)",
            "(x: [b d], i: int) -> [b d]:\n    print(x)\n    x += i\n    return x",
        ),
        (
            "i = 5\n$0for i in range(3):\n    if on:\n        break\n    print(i)$0",
            "i = 5\nextracted(on)",
            "(on: bool):\n"
            "    for i in range(3):\n        if on:\n            break\n        print(i)",
        ),
        (
            "$0s: [q k] = x @ transpose(x)$0\nprint(sum(s, over=k))",
            "s: [q k] = extracted(x)\nprint(sum(s, over=k))",
            "(x: [b d]) -> [b b]:\n    s: [q k] = x @ transpose(x)\n    return s",
        ),
        (
            "s: [q k] = x @ transpose(x)\n_ = $0s @ x$0",
            "s: [q k] = x @ transpose(x)\n_ = extracted(s, x)",
            "(s: [q k], x: [b d]) -> [q d] where q == b, k == b:\n    return s @ x",
        ),
        (
            "_ = [$0-y$0 for y in [x, x]]",
            "_ = [extracted(y) for y in [x, x]]",
            "(y: [b d]) -> [b d]:\n    return -y",
        ),
    ],
)
def test_extracts_a_function(before, after, new):
    expected = f"{function(after)}\nfn extracted{new}\n"
    assert refactored(function(before), "Extract a function") == expected


@pytest.mark.parametrize(
    "body",
    ["for _ in range(2):\n    $0if on:\n        break$0", "$0if on:\n    return$0\nprint(x)"],
)
def test_a_jump_cannot_be_extracted(body):
    assert_becomes("Extract a function", body, None)


def test_an_extracted_function_takes_the_facts_and_the_axes_that_it_needs():
    source = (
        "fn f(x: [d], y: [n]) -> [2 d/2] where d % 2 == 0, n > 3:\n"
        "    $0return x as [2*e] to [2 e]$0"
    )
    assert refactored(source, "Extract a function").endswith(
        "    return extracted(x)\n\n"
        "fn extracted(x: [d]) -> [2 d/2] where d % 2 == 0:\n    return x as [2*e] to [2 e]\n"
    )
    source = "fn f(x: [..a d ..z], over: axis d):\n    print($0sum(x, over=d)$0)\n"
    assert "(x: [..a d ..z], over: axis d) -> [..a ..z]:" in refactored(
        source, "Extract a function"
    )


def test_two_axes_of_one_name_get_two_names():
    source = """
        extern fn data() -> [?n] from "a:b"
        fn f():
            train, test = data(), data()
            $0print(train, test)$0
        """
    assert "(train: [n], test: [n2]):" in refactored(source, "Extract a function")


def test_extracts_a_method():
    source = """
        model M(D: dim):
            layer fc = Linear(D, D)

            fn forward(x: [b D]) -> [b D]:
                return x + $0fc(x) / D$0

        dim E = 2
        """
    new = "extracted(x)\n\n    fn extracted(x: [b D]) -> [b D]:\n        return fc(x) / D"
    assert refactored(source, "Extract a method") == program(source).replace("$0fc(x) / D$0", new)


def test_extracts_a_dim():
    source = """
        dim C = 3

        ## Doc.
        model M():
            layer fc = Linear($064, C)

            fn forward(x: [b 64]) -> [b C]:
                return fc(x * 64 + zeros(64))
        """
    one = program(source).replace("$064", "N").replace("3\n", "3\ndim N = 64\n")
    assert refactored(source, "Extract a `dim`") == one
    every = one.replace("b 64", "b N").replace("s(64", "s(N")
    assert refactored(source, "Extract a `dim` for all 3") == every
    assert refactored(source.replace("$0", "").replace("* 64", "* $064"), "Extract a `dim`") is None


@pytest.mark.parametrize(
    "source",
    [
        "fn f(x: [$03 3]):\n    print(x to [3 3])\n",
        "fn f(x: [$03 d], y: [3 d]):\n    print(dot(x, y, over=d))\n",
    ],
)
def test_no_dim_is_extracted_where_its_name_would_pair_the_axes_otherwise(source):
    assert refactored(source, "Extract a `dim`") is None


def test_works_beside_a_mistake_and_at_any_selection():
    source = function("y = tanh(x\nif on:\n    print(relu(x) |> tanh, missing[1:])")
    marked = fixture(source)
    titles = {
        action.title
        for start in range(len(source) + 1)
        for end in (start, min(start + 7, len(source)))
        for action in refactorings(marked.workspace, marked.file, start, end)
    }
    assert {"Write as a pipeline", "Extract a variable", "Extract a function"} <= titles
    assert marked.file.text == source


@pytest.mark.parametrize(
    ("line", "is_offered"),
    [("y = bump() + $0x * n$0", False), ("y = n + $0bump()$0", False), ("n = $0bump()$0", True)],
)
def test_no_value_is_moved_past_a_method_that_may_assign_a_state(line, is_offered):
    source = f"""
    model M():
        state n: [] = zeros()
        fn bump() -> []:
            n = n + 1
            return n
        fn forward(x: [b]):
            {line}
    """
    assert bool(refactored(source, "Extract a variable")) == is_offered
