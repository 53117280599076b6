from shapescript_core.ide.lenses import code_lenses, suggested_calls
from shapescript_core.ide.options import options_of_main
from shapescript_core.summary import summarise
from tests.support.cursors import fixture

PROGRAM = """
from other import Cell
dim D = 100
model Fixed(Out: dim = 3):
    layer fc = Linear(4, Out)
model Wide(D: dim):
    layer cells = [Cell(D) for _ in range(2)]
model Open(K: dim):
    layer fc = Linear(K, 1)
fn main():
    pass
model Half(
"""
CELL = "model Cell(K: dim):\n    param w: [K K] = zeros(K, K)\n"


def test_models_show_their_parameters_and_main_runs():
    file = fixture(PROGRAM, other=CELL).file
    assert [(file.text[a:b], title, call) for a, b, title, call in code_lenses(file)] == [
        ("Fixed", f"{4 * 3 + 3} parameters", "Fixed()"),
        ("Wide", "20,000 parameters as Wide(D)", "Wide(D)"),
        ("Open", "Summary", "Open(K)"),
        ("main", "Run", ""),
    ]


def test_a_count_follows_an_edit_to_a_model_in_another_file():
    found = fixture(PROGRAM, other=CELL)
    code_lenses(found.file)
    found.workspace.set_text("/project/other.ss", f"{CELL}    param v: [K] = zeros(K)\n")
    assert code_lenses(found.file)[1].title.startswith("20,200 ")


def test_a_model_is_counted_as_main_builds_it():
    found = fixture(PROGRAM.replace("pass", "net = Open(7)"), other=CELL)
    assert code_lenses(found.file)[2].title == "8 parameters as Open(7)"
    found.workspace.set_text(found.file.path, found.file.text.replace("Open(7)", "Open(9)"))
    assert code_lenses(found.file)[2].title == "10 parameters as Open(9)"


def test_a_crowd_of_models_is_counted_only_in_part():
    models = "".join(f"model M{number}():\n    pass\n" for number in range(200))
    lenses = code_lenses(fixture(f"{models}fn main():\n    pass\n").file)
    assert len(lenses) == 65 and lenses[-1].title == "Run"


def test_every_suggested_call_builds():
    found = fixture(
        """
        dim D = 6
        model Block(Width: dim, Heads: dim) where Width % Heads == 0:
            layer fc = Linear(Width, Heads)
        model Net(W: dim = 12) where W % 3 == 0:
            layer blocks = [Block(W, 3) for _ in range(2)]
        model Alone(K: dim, D: dim, hidden: dims, rate: float) where K < 8:
            layer fc = Linear(K, D)
        """
    )
    calls = suggested_calls(found.file)
    assert (calls["Block"], calls["Net"]) == ("Block(12, 3)", "Net()")
    assert "D=D" in calls["Alone"]
    assert all(summarise(found.workspace, found.file, call) for call in calls.values())


def test_the_options_of_main_have_their_types_and_defaults():
    main = "fn main(data: str, widths: dims = [3,1], quick: bool | None = None):\n    pass\n"
    expected = [
        ("data", "str", None, "word"),
        ("widths", "dims", "[3, 1]", "list"),
        ("quick", "bool | None", "None", "flag"),
    ]
    assert options_of_main(fixture(main).file) == expected
    assert options_of_main(fixture("from other import main\n", other=main).file) == expected
    assert options_of_main(fixture("dim main = 3\n").file) is None
    assert options_of_main(fixture("fn main(a: str\n    pass\n").file) == []
