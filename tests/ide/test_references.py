from shapescript_core.ide.call_hierarchy import incoming_calls, outgoing_calls, prepare_calls
from shapescript_core.ide.references import highlights, references
from tests.support.cursors import fixture


def places(marked, **options):
    found = references(marked.workspace, marked.file, marked.offset, **options)
    return [marked.place(use) for use in found]


def test_references_follow_aliases_through_files():
    marked = fixture(
        "dim $0D = 8\nfn f(x: [D]):\n    pass\n",
        middle="from main import D as Width\n",
        top="import middle\nfrom middle import Width as W\ndim E = W + middle.Width\n",
        unrelated="dim D = 8\n",
    )
    assert places(marked) == [
        ("main", 1, "D"),
        ("main", 2, "D"),
        ("middle", 1, "D"),
        ("middle", 1, "Width"),
        ("top", 2, "Width"),
        ("top", 2, "W"),
        ("top", 3, "W"),
        ("top", 3, "Width"),
    ]
    assert places(marked, with_declaration=False) == places(marked)[1:]


def test_references_to_a_module_and_to_a_built_in():
    others = {"sizes": "dim D = 2\n", "other": "from sizes import D\nfn g():\n    print(D)\n"}
    marked = fixture("import sizes as s\ndim E = $0s.D\n", **others)
    assert places(marked) == [
        ("main", 1, "sizes"),
        ("main", 1, "s"),
        ("main", 2, "s"),
        ("other", 1, "sizes"),
    ]
    marked = fixture("fn f():\n    $0print(1)\n", **others)
    assert places(marked) == [("main", 2, "print"), ("other", 3, "print")]


def test_nothing_at_the_cursor():
    assert places(fixture("dim D = $08\n")) == places(fixture("$0")) == []


def test_highlights_tell_writes_from_reads():
    marked = fixture("""
        fn f(x: [b]) -> [b]:
            x += 1
            for _ in range(2):
                x = relu($0x)
            return x
        fn g(x: [b]):
            pass
        """)
    found = [(marked.place(use)[1], use.is_write) for use in highlights(marked.file, marked.offset)]
    assert found == [(1, True), (2, True), (4, True), (4, False), (5, False)]


def test_references_move_with_edits_above_them():
    marked = fixture("dim $0D = 8\nfn f(x: [D]):\n    pass\n")
    places(marked)
    marked.workspace.set_text(marked.file.path, marked.file.text.replace("\nfn", "\n\n\nfn"))
    assert places(marked) == [("main", 1, "D"), ("main", 4, "D")]


NETWORK = """
    fn act(x: [b 4]) -> [b 4]:
        return x

    model Block():
        layer body = Chain(Linear(4, 4), act)

        fn forward(x: [b 4]) -> [b 4]:
            return act(x) |> act
    """
USER = """
    from main import Block as B
    fn run(block: B(), x: [b 4]) -> [b 4]:
        return block(x) + block.forward(x)
    fn make() -> B():
        return B()
    """


def calls(marked, found, text=None):
    return [
        (other.name, [(text or marked.workspace.file(other.path).text)[a:b] for a, b in ranges])
        for other, ranges in found
    ]


def incoming(old, new):
    marked = fixture(NETWORK.replace(old, new), user=USER)
    return calls(marked, incoming_calls(marked.workspace, marked.file, marked.offset))


def test_incoming_calls():
    assert incoming("fn act", "fn $0act") == [("Block", ["act"]), ("forward", ["act", "act"])]
    assert incoming("fn forward", "fn $0forward") == [("run", ["block", "forward"])]
    assert incoming("model Block", "model $0Block") == [("make", ["B"])]


def test_outgoing_calls_of_a_model_are_those_of_its_initialisers():
    marked = fixture(NETWORK.replace("model Block", "model $0Block"))
    found = calls(marked, outgoing_calls(marked.file, marked.offset), marked.file.text)
    built = [("Chain", ["Chain"]), ("Linear", ["Linear"])]
    assert found == [*built, ("forward", ["Linear(4, 4)"]), ("act", ["act"])]


def test_prepare_finds_the_callee_and_spans_a_whole_model():
    marked = fixture(
        USER.replace("main", "network").replace("return B", "return $0B"), network=NETWORK
    )
    found = prepare_calls(marked.file, marked.offset)
    text = marked.workspace.file(found.path).text
    assert (found.kind, text[found.name_start : found.name_end]) == ("model", "Block")
    assert text[found.start : found.end].endswith("act(x) |> act")
    marked = fixture("dim $0D = 2\n")
    assert prepare_calls(marked.file, marked.offset) is None
