"""Generated source is clean Python, whatever the user's names and texts are."""

import io
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from shapescript.errors import ShapeError
from shapescript_core.emit import Options, emit_module
from tests.support.programs import workspace_of
from tests.support.running import compiled, generated

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").rglob("*.ss"))


@pytest.mark.parametrize("checks", [True, False])
def test_names_that_python_or_the_generated_code_use(checks):
    ss = compiled(
        """
        dim F = 2
        dim torch = 3
        const scale = 2.0
        fn train(len: [F], isinstance: [torch], Tensor: float, type: int) -> [F]:
            nn = gelu(len) * 0 + sum(isinstance, over=torch)
            scale = scale * Tensor
            range = [nn for _ in (1, 2)]
            return range[0] * scale + zeros(F) + type
        fn ops(F: [n]) -> [F]:
            return ones(F) * sum(F, over=n)
        model super(self: dim, int: float = 1.0, eval: float = 3.0):
            layer model = Identity()
            fn forward(checks: [self], list: List[[self]]) -> [self]:
                return model(checks) * int * eval + zeros(self) + stack(list)[0]
        """,
        checks,
    )
    assert ss.train(torch.ones(2), torch.ones(3), 0.5, 1).tolist() == [4, 4]
    assert ss.ops(torch.ones(5)).tolist() == [5, 5]
    assert ss.super(1).eval()(torch.ones(1), [torch.ones(1)]).tolist() == [4]


def test_names_that_start_with_an_underscore():
    ss = compiled("""
        model _Net():
            layer limit = Chain(clamp(0, 1))
            fn _claim(x: [n]) -> [n] NonNeg:
                return limit(x) + x as NonNeg
    """)
    assert ss._Net()._claim(torch.tensor([3.0])).tolist() == [4]


def test_names_that_normalise_alike_are_one_name():
    ss = compiled("""
        fn f(µ: [n]) -> [n]:
            μ = µ + 1
            return µ
    """)
    assert ss.f(torch.zeros(1)).tolist() == [1]


def test_texts_stay_texts(capsys):
    doc = 'Ends """ early, \\n \\N{x} {x} and \\'
    ss = compiled(
        f"## {doc}\n"
        'fn f(n: int, word: str = "a\\"b\\\\"):\n'
        """    print(f"{{{n:>{n}}}} '{word + '!'!r}' \\" {'#'}\\t{n:*^5}")\n"""
        """    assert n > 0, 'quotes " and {braces}'\n"""
        f"## coding: latin-1 {doc}\n"
        "const text = 'é'\n"
    )
    assert ss.f.__doc__.startswith(doc)
    ss.f(2)
    assert capsys.readouterr().out == """{ 2} ''a"b\\\\!'' " #\t**2**\n"""
    with pytest.raises(ShapeError, match=re.escape('n > 0: quotes " and {braces}')):
        ss.f(0)


def test_without_checks_only_torch_is_imported():
    source = generated(
        """
        model Net(D: dim):
            param w: [D] = ones(D)
            layer body = Chain(Linear(D, D), relu)
            fn forward(x: [b t D]) -> [b t D]:
                print(b)
                return attention(body(x), x, x * w, over=t, causal=True)
        """,
        checks=False,
    )
    assert "shapescript" not in source
    assert "_check" not in source


def test_without_checks_print_escapes_what_the_output_cannot_encode(monkeypatch):
    output = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    monkeypatch.setattr(sys, "stdout", output)
    compiled('fn f():\n    print("é", tensor(1.5), sep="→")\n', checks=False).f()
    assert output.buffer.getvalue() == b"\\xe9\\u21921.5\n"


def test_without_checks_only_what_trains_imports_the_runtime():
    source = generated("fn f():\n    seed(0)\n", checks=False)
    assert re.findall(r"^.*shapescript.*$", source, re.MULTILINE) == [
        "    from shapescript.runtime import train"
    ]


def test_examples_compile_to_clean_and_stable_python(tmp_path):
    alone = [path for path in EXAMPLES if "import " not in path.read_text(encoding="utf-8")]
    assert alone
    for number, path in enumerate(alone):
        source = path.read_text(encoding="utf-8")
        assert generated(source) == generated(source)
        pair = emit_module(workspace_of(source)[1], Options())
        texts = pair.source, pair.companion, generated(source), generated(source, checks=False)
        for form, text in enumerate(texts):
            (tmp_path / f"{path.stem}_{number}_{form}.py").write_text(text, encoding="utf-8")
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "-q", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout


def test_modules_that_share_options_follow_each_call_once(monkeypatch):
    chain = {
        f"m{n}": f"from m{n + 1} import f{n + 1}\nfn f{n}() -> [2]:\n    return f{n + 1}()\n"
        for n in range(1, 20)
    }
    workspace, first = workspace_of(
        "from m1 import f1\n", **chain, m20="fn f20() -> [2]:\n    return ones(2)\n"
    )
    options = Options()
    sources = [emit_module(file, options).source for file in workspace.with_imports(first)]
    assert options.lowering.summaries.computed == 20
    assert sum("_dtype" in source for source in sources) == 20
