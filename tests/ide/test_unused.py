from shapescript_core.ide import unused as module
from shapescript_core.ide.unused import unused
from tests.support.cursors import fixture

SIZES = "dim D = 2\ndim E = 3\nfn act(x: [b]) -> [b]:\n    return x\n"


def faded(source):
    marked = fixture(source, sizes=SIZES, **{"deep/more": SIZES})
    hints = unused(marked.file)
    assert all(hint.severity == "hint" for hint in hints)
    return [marked.text(hint.span) for hint in hints]


def test_imports():
    source = """
        import sizes
        import deep.more
        from sizes import D, E as Width, act
        fn f(x: [D deep.more.E], act: int) -> int:
            return act  # Width
        """
    assert faded(source) == ["sizes", "E as Width", "act"]


def test_an_import_is_not_faded_while_its_user_is_half_typed():
    assert faded("from sizes import act\nfn f(x: [b]):\n    y = act(x +\n") == []


def test_an_import_that_fails_is_not_faded_too():
    assert faded("from sizes import Missing\nimport nowhere\n") == []


def test_local_names_that_the_checker_leaves_alone():
    source = """
        fn f(x: [b t], n: dim, m: dim, _k: dim, spare: [b]) -> [m]:
            dim half = b // 2
            y: [rows columns] = x
            print([1 for i in range(3)], [j for j in range(3)])
            return zeros(m)
        extern fn g(n: dim) from "a:b"
        """
    assert faded(source) == ["n", "half", "i"]


def test_a_keystroke_rescans_one_item(monkeypatch):
    scanned = []
    scan = module._names_from_the_file
    monkeypatch.setattr(module, "_names_from_the_file", lambda i: scanned.append(i.name) or scan(i))
    functions = "".join(f"fn f{i}():\n    print({i})\n" for i in range(20))
    marked = fixture(f"from sizes import D\n{functions}", sizes=SIZES)
    assert len(unused(marked.file)) == 1
    scanned.clear()
    marked.workspace.set_text(marked.file.path, marked.file.text.replace("(7)", "(D)"))
    assert unused(marked.file) == []
    assert scanned == ["f7"]


def test_an_axis_parameter_is_used_through_its_axis():
    source = "fn f(x: [..a d ..z], over: axis d) -> [..a ..z]:\n    return mean(x, over=d)\n"
    assert faded(source) == []
