from shapescript_core.ide.lenses import code_lenses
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
