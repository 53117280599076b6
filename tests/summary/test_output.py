"""What a summary says, and what it refuses."""

import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from shapescript_core.summary import SummaryError, parameters_built, summarise
from shapescript_core.summary.drawing import show_memory
from tests.models.examples import source
from tests.support.programs import workspace_of

PROGRAM = """
    dim V = 1000

    model Block(D: dim, note: str = "") where D % 2 == 0:
        layer net = Chain(Linear(D, 2*D, bias=False), gelu(approximate="tanh"))

        fn forward(x: [b D]) -> [b 2*D]:
            return net(x)

    model Net(D: dim = 4, L: dim = 3) where D % 2 == 0:
        layer embed = Embedding(V, D)
        layer blocks = [Block(D) for _ in range(L)]
        layer last = Block(D)
        param output = embed.weight
        state seen: [] i64 = tensor(0)

    extern model Backbone() from "nets:backbone":
        fn forward(x: [b 3]) -> [b 5]

    model Tuned():
        layer backbone = Backbone()
        layer head = Linear(5, 2)

    extern fn width() -> int from "settings:width"

    model Configured():
        layer fc = Linear(width(), 2)

    model Shrunk(D: dim):
        layer fc = Linear(D - 10, 2)

    model Positive(Widths: dims) where Widths >= 2:
        param weight = zeros(len(Widths))

    model Shifted(Widths: dims):
        layer inner = Positive(Widths[1:])

    model Circle(N: dim):
        layer next: fn([b 2]) -> [b 2] = Circle(N) if N > 0 else Identity()

        fn forward(x: [b 2]) -> [b 2]:
            return next(x)

    model Spiral(N: dim):
        layer next: fn([b 2]) -> [b 2] = Spiral(N + 1) if N > 0 else Identity()

        fn forward(x: [b 2]) -> [b 2]:
            return next(x)

    model Fork(N: dim, Id: dim):
        layer parts: List[fn([b 2]) -> [b 2]] = [Fork(N - 1, 2*Id + i) for i in range(2) if N > 0]

        fn forward(x: [b 2]) -> [b 2]:
            return x

    fn forever(n: int) -> int:
        while n > 0:
            n = n % 7 + 1
        return n

    model Counted(n: int, power: dim = 1):
        param weight = zeros(forever(n) + 2 ** power)
"""


def summary(call, format="text", text=PROGRAM, **others):
    return summarise(*workspace_of(text, **others), call, format)


def test_repeats_are_folded_and_ties_are_named():
    assert summary("Net") == dedent("""\
        layer                                parameters    memory  shape
        Net(D=4, L=3)                             4,128  16.1 KiB
          embed: Embedding(1000, 4)               4,000  15.6 KiB  [..b] Index[1000] -> [..b 4]
            weight: param                         4,000  15.6 KiB  [1000 4]
          blocks: list                               96     384 B
            0-2: 3 x Block(4)                        32     128 B  [b 4] -> [b 8]
              net: Chain                             32     128 B
                0: Linear(4, 8, bias=False)          32     128 B  [..b 4] -> [..b 8]
                  weight: param                      32     128 B  [8 4]
                1: gelu(approximate="tanh")
          last: Block(4), like blocks.0              32     128 B  [b 4] -> [b 8]
          output: param                                            shared with embed.weight
          seen: state                                         8 B  [] i64

        4,128 parameters, 16.1 KiB of weights at f32
    """)


def test_a_diagram_has_the_same_tree():
    head, *lines = summary("Block(2)", "mermaid").splitlines()
    assert head == "flowchart LR"
    edges = [line.strip() for line in lines if "-->" in line]
    assert edges == ["n0 --> n1", "n1 --> n2", "n2 --> n3", "n1 --> n4"]
    assert lines[0] == '    n0["Block(2)<br/>[b 2] -#62; [b 4]<br/>8 parameters, 32 B"]'


def test_text_in_a_diagram_stays_text():
    note = '"]; click n0 <b>**x**</b> `y` %%{init}%% fa:fa-ban $$z$$ #35; _i_ \\ &amp;'
    line = summary(f"Block(2, note={note!r})", "mermaid").splitlines()[1]
    label = re.fullmatch(r'    n0\["(.*?)<br/>.*"\]', line)[1]
    assert not set(re.sub(r"#\d+;", "", label)) & set('"<>*`%:$#;_&\\')
    assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) == f"Block(2, note={note!r})"


def test_an_extern_model_is_not_counted_and_the_summary_says_so():
    text = summary("Tuned()")
    assert re.search(r"Tuned\(\) +12 \+ \? ", text)
    assert re.search(r"backbone: extern Backbone\(\) +\? +\[b 3\] -> \[b 5\]", text)
    assert "extern" in text.splitlines()[-1]
    assert parameters_built(workspace_of(PROGRAM)[1], "Tuned()") is None


def test_a_tree_too_large_to_build_is_still_counted():
    neurons = sum(10**level for level in range(101))
    text = summary("Tree(10, 100)", text=source("neuron_tree"))
    assert text.splitlines()[-1].startswith(f"{neurons * 11:,} parameters")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("", "not a call"),
        ("Net(", "not a call"),
        ("Net()\nfn other():", "not a call"),
        ("(" * 1000, "not a call"),
        ("Nett()", "unknown name `Nett`.*`Net`"),
        ("Net(Depth=2)", "Depth"),
        ("Block", "`D`"),
        ("Net(D=1.5)", "float"),
        ("V + 1", "not a model"),
        ("Net(D=3)", "needs `D % 2 == 0`"),
        ("Net(L=-1)", "-1"),
        ("Shrunk(4)", "`D-10 >= 0`"),
        ("Shifted([0, 5, 1])", "`Positive` needs `Widths >= 2`"),
        ("Configured()", "only known at run time"),
        ("Circle(1)", "never ends"),
        ("Spiral(1)", "nested more than 300 deep"),
        ("Fork(60, 0)", "steps"),
        ("Net(L=1000000000000)", "steps"),
        ("Counted(3)", "steps"),
        ("Counted(0, power=1000000000000)", "too large"),
    ],
    ids=lambda value: value[:30],
)
def test_a_refusal_names_its_cause(call, message):
    with pytest.raises(SummaryError, match=message):
        summary(call)


def test_an_error_in_an_imported_file_is_refused():
    with pytest.raises(SummaryError, match=r"parts\.ss has an error on line 1: unknown axis"):
        summary("Linear(2, 2)", text="import parts\n", parts="dim D = E\n")


def test_a_summary_leaves_the_file_as_it_was():
    workspace, file = workspace_of(PROGRAM)
    first = summarise(workspace, file, "Net")
    checks = workspace.checks
    assert summarise(workspace, file, "Net") == first
    assert (workspace.checks, "summarised" in file.scope.all()) == (checks, False)


@pytest.mark.parametrize(
    ("size", "text"),
    [
        (0, "0 B"),
        (1023, "1023 B"),
        (1536, "1.5 KiB"),
        (3 << 30, "3.0 GiB"),
        (1 << 60, "1,024.0 PiB"),
    ],
)
def test_memory_is_in_binary_units(size, text):
    assert show_memory(size) == text


def test_it_needs_no_torch():
    code = "import sys, shapescript_core.summary; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_manual_shows_what_is_printed():
    page = (Path(__file__).parents[2] / "docs" / "models.md").read_text(encoding="utf-8")
    program = re.search(r"```shapescript\n(model MLP.*?)```", page, re.DOTALL)[1]
    call, shown = re.search(
        r"\$ shapescript summary \S+ '(.*?)'\n(.*?)```", page, re.DOTALL
    ).groups()
    assert summary(call, text=program) == shown


def test_a_long_list_is_within_the_limits():
    assert "0-1999: 2000 x Block(4)" in summary("Net(L=2000)")


@pytest.mark.parametrize(
    ("condition", "count"),
    [
        ("all([w > 2 for w in [3, 4]])", 20),
        ("any([w > 4 for w in [3, 4]])", 0),
        ("3 in [drawn()]", None),
        ("product() > 2", None),
    ],
)
def test_a_condition_on_a_list_is_decided_only_if_its_elements_are_known(condition, count):
    _, file = workspace_of(
        f"""
        fn drawn() -> int:
            return item(randint(low=3, high=4))

        fn product() -> int:
            return prod([drawn(), 2])

        model Net():
            layer f: fn([b 4]) -> [b 4] = Linear(4, 4) if {condition} else Identity()
        """
    )
    assert not [one for one in file.program.diagnostics(file) if one.severity == "error"]
    assert parameters_built(file, "Net()") == count


def test_a_size_from_the_root_of_a_negative_number_is_an_error():
    workspace, file = workspace_of("model Net(a: float):\n    layer f = Linear(4, int(a ** 0.5))")
    with pytest.raises(SummaryError, match="math domain"):
        summarise(workspace, file, "Net(-8.0)")
