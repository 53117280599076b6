"""One test of each feature's wiring, with the real server over standard input and output."""

import pytest
import pytest_asyncio
from pygls.exceptions import JsonRpcException

from tests.support.server import CAPABILITIES, running, write

pytestmark = pytest.mark.asyncio(loop_scope="module")

SIZES = "## Classes.\ndim C = 3\n\nfn same(x: [b C]) -> [b C]:\n    return x\n"
LOSS = """\
from sizes import C, same

fn loss(z: [b C] Logit over C, y: [b] Index[C]) -> [] NonNeg:
    p = softmax(same(z), over=C)
    return cross_entropy(p, y, over=C)
"""
MODEL = """\
model Tiny():
    layer head = Linear(4, 3)

    fn forward(x: [b 4]) -> [b 3]:
        return head(x)

fn main():
    pass
"""


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a café") / "my project"
    write(folder / "sizes.ss", SIZES)
    async with running(folder) as editor:
        yield editor


@pytest.fixture
def editor(shared):
    yield shared
    shared.close_all()


def loss(editor, marked=""):
    return editor.open("loss.ss", LOSS.replace(marked.replace("$0", ""), marked, 1))


def stretch(line, start, end):
    return {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}


def edits_by_name(edit):
    return {
        change["textDocument"]["uri"].rpartition("/")[2]: [
            one["newText"] for one in change["edits"]
        ]
        for change in edit["documentChanges"]
    }


async def test_diagnostics_have_their_code_range_and_help(editor):
    (found,) = await editor.diagnostics(loss(editor)["textDocument"]["uri"], "E0501")
    assert (found["source"], found["severity"]) == ("shapescript", 1)
    assert found["range"] == stretch(4, 25, 26) and "help: softmax applied" in found["message"]


async def test_related_locations_reach_other_files(editor):
    opened = editor.open("wide.ss", "import sizes\nfn f(x: [b 4]):\n    _y = sizes.same(x)\n")
    (found,) = await editor.diagnostics(opened["textDocument"]["uri"], "E0401")
    places = [one["location"]["uri"] for one in found["relatedInformation"]]
    assert (editor.folder / "sizes.ss").as_uri() in places


async def test_an_unused_import_is_faded(editor):
    opened = editor.open("unused.ss", "from sizes import C\n")
    (found,) = await editor.diagnostics(opened["textDocument"]["uri"], "W0202")
    assert (found["severity"], found["tags"], found["range"]) == (4, [1], stretch(0, 18, 19))


async def test_hover(editor):
    found = await editor.ask("textDocument/hover", **loss(editor, "entropy($0p"))
    assert found["contents"]["value"] == "```shapescript\np: [b C] Prob over C\n```\n\n`C` = 3"


async def test_inlay_hints(editor):
    (hint,) = await editor.ask("textDocument/inlayHint", **editor.open("loss.ss", f"$0{LOSS}$0"))
    assert (hint["position"], hint["label"]) == ({"line": 3, "character": 5}, ": [b C] Prob over C")


async def test_completion(editor):
    found = await editor.ask("textDocument/completion", **loss(editor, "(z), over=$0"))
    ordered = sorted(found["items"], key=lambda item: item["sortText"])
    assert [item["label"] for item in ordered] == ["b", "C", "all"]


async def test_completion_brings_an_import(editor):
    found = await editor.ask(
        "textDocument/completion", **editor.open("a.ss", "fn f():\n    same$0")
    )
    (item,) = (item for item in found["items"] if item["label"] == "same")
    assert item["additionalTextEdits"][0]["newText"].startswith("from sizes import same\n")


async def test_signature_help(editor):
    found = await editor.ask("textDocument/signatureHelp", **loss(editor, "same(z), $0"))
    signature = found["signatures"][found["activeSignature"]]
    start, end = signature["parameters"][found["activeParameter"]]["label"]
    assert signature["label"][start:end] == "over: axis d"


async def test_definition(editor):
    found = await editor.ask("textDocument/definition", **loss(editor, "over=$0C"))
    assert found == {"uri": (editor.folder / "sizes.ss").as_uri(), "range": stretch(1, 4, 5)}


async def test_type_definition(editor):
    marked = MODEL.replace("return head", "return $0head")
    (found,) = await editor.ask("textDocument/typeDefinition", **editor.open("tiny.ss", marked))
    assert "/library/" in found["uri"]


async def test_references(editor):
    context = {"includeDeclaration": True}
    found = await editor.ask("textDocument/references", **loss(editor, "($0same"), context=context)
    places = [(one["uri"].rpartition("/")[2], one["range"]["start"]["line"]) for one in found]
    assert sorted(places) == [("loss.ss", 0), ("loss.ss", 3), ("sizes.ss", 3)]


async def test_highlights(editor):
    found = await editor.ask("textDocument/documentHighlight", **loss(editor, "$0p ="))
    assert found == [
        {"range": stretch(3, 4, 5), "kind": 3},
        {"range": stretch(4, 25, 26), "kind": 2},
    ]


async def test_document_symbols(editor):
    model, main = await editor.ask("textDocument/documentSymbol", **editor.open("tiny.ss", MODEL))
    assert [one["name"] for one in (*model["children"], main)] == ["head", "forward", "main"]


async def test_workspace_symbols(editor):
    (found,) = await editor.ask("workspace/symbol", query="sme")
    assert (found["name"], found["location"]["range"]) == ("same", stretch(3, 3, 7))


async def test_call_hierarchy(editor):
    (same,) = await editor.ask("textDocument/prepareCallHierarchy", **loss(editor, "($0same"))
    (call,) = await editor.ask("callHierarchy/incomingCalls", item=same)
    assert (call["from"]["name"], call["fromRanges"]) == ("loss", [stretch(3, 16, 20)])
    assert same in [
        one["to"] for one in await editor.ask("callHierarchy/outgoingCalls", item=call["from"])
    ]


async def test_folding(editor):
    found = await editor.ask("textDocument/foldingRange", **editor.open("tiny.ss", MODEL))
    assert [(one["startLine"], one["endLine"]) for one in found] == [(0, 4), (3, 4), (6, 7)]


async def test_selection_ranges(editor):
    opened = loss(editor, "same($0z")
    place = opened.pop("position")
    (found,) = await editor.ask("textDocument/selectionRange", **opened, positions=[place])
    assert (found["range"], found["parent"]["range"]) == (stretch(3, 21, 22), stretch(3, 16, 23))


async def test_semantic_tokens_in_full_and_for_a_range(editor):
    legend = editor.capabilities["semanticTokensProvider"]["legend"]
    dim, function, parameter, axis, kind = map(
        legend["tokenTypes"].index,
        ("enumMember", "function", "parameter", "typeParameter", "interface"),
    )
    opened = editor.open("t.ss", "# Top.\ndim C = 3\n\n$0fn 𝒇(x: [b C] Prob)$0:\n    pass\n")
    in_range = await editor.ask("textDocument/semanticTokens/range", **opened)
    full = await editor.ask("textDocument/semanticTokens/full", textDocument=opened["textDocument"])
    # Each is a column from the last, a length, a type and modifiers, and all are on one line.
    row = [(3, 2, function, 1), (3, 1, parameter, 1), (4, 1, axis, 1), (2, 1, dim, 2)]
    rest = [number for token in (*row, (3, 4, kind, 0)) for number in (0, *token)][1:]
    assert full["data"] == [1, 4, 1, dim, 3, 2, *rest] and in_range["data"] == [3, *rest]


async def test_rename(editor):
    opened = loss(editor, "($0same")
    assert await editor.ask("textDocument/prepareRename", **opened) == stretch(3, 16, 20)
    found = await editor.ask("textDocument/rename", **opened, newName="keep")
    assert edits_by_name(found) == {"loss.ss": ["keep", "keep"], "sizes.ss": ["keep"]}
    assert {one["textDocument"].get("version") for one in found["documentChanges"]} == {1, None}


async def test_a_refused_rename_says_why(editor):
    with pytest.raises(JsonRpcException, match="`y`"):
        await editor.ask("textDocument/rename", **loss(editor, "loss($0z"), newName="y")


async def test_renaming_a_file_mends_its_imports(editor):
    loss(editor)
    old, new = ((editor.folder / name).as_uri() for name in ("sizes.ss", "shapes.ss"))
    found = await editor.ask("workspace/willRenameFiles", files=[{"oldUri": old, "newUri": new}])
    assert edits_by_name(found) == {"loss.ss": ["shapes"]}


async def test_code_actions(editor):
    opened = loss(editor, "entropy(p$0$0")
    shown = await editor.diagnostics(opened["textDocument"]["uri"], "E0501")
    context = {"diagnostics": shown, "only": ["quickfix"]}
    fix, *_ = await editor.ask("textDocument/codeAction", **opened, context=context)
    assert (fix["kind"], fix["diagnostics"]) == ("quickfix", shown)
    assert edits_by_name(fix["edit"])["loss.ss"]
    opened = editor.open("r.ss", "fn f(x: [b]) -> [b]:\n    return $0relu(x)$0 + x\n")
    found = await editor.ask("textDocument/codeAction", **opened, context={"diagnostics": []})
    assert "refactor.extract" in [action["kind"] for action in found]


async def test_formatting(editor):
    opened = editor.open("f.ss", "dim A = 1\ndim B  =2\ndim C = 3\n")
    options = {"tabSize": 4, "insertSpaces": True}
    (edit,) = await editor.ask("textDocument/formatting", **opened, options=options)
    assert edit["newText"] == "dim B = 2\n"
    assert edit["range"] == {"start": stretch(1, 0, 0)["end"], "end": stretch(2, 0, 0)["end"]}


async def test_code_lenses_models_and_summaries(editor):
    opened = editor.open("tiny.ss", MODEL)
    uri = opened["textDocument"]["uri"]
    assert [lens["command"] for lens in await editor.ask("textDocument/codeLens", **opened)] == [
        {
            "title": "15 parameters",
            "command": "shapescript.showSummary",
            "arguments": [uri, "Tiny()"],
        },
        {"title": "Run", "command": "shapescript.runFile", "arguments": [uri]},
    ]
    assert await editor.ask("shapescript/models", uri=uri) == [{"name": "Tiny", "call": "Tiny()"}]
    assert "head" in (await editor.ask("shapescript/summary", uri=uri, call="Tiny()"))["text"]
    refused = await editor.ask("shapescript/summary", uri=uri, call="Huge()")
    assert refused["text"] is None and "Huge" in refused["reason"]


async def test_generated_code(editor):
    found = await editor.ask("shapescript/generatedCode", uri=(editor.folder / "sizes.ss").as_uri())
    assert "def same(" in found["code"]
    refused = await editor.ask("shapescript/generatedCode", **loss(editor)["textDocument"])
    assert refused["code"] is None and refused["reason"].startswith("Line 5 has an error")


async def test_explain(editor):
    assert "E0501" in (await editor.ask("shapescript/explain", code="E0501"))["markdown"]
    assert await editor.ask("shapescript/explain", code="E9999") is None


@pytest.mark.parametrize(("encoding", "column"), [("utf-8", 20), ("utf-16", 17), ("utf-32", 16)])
async def test_positions_count_in_the_agreed_units(tmp_path, encoding, column):
    capabilities = {**CAPABILITIES, "general": {"positionEncodings": [encoding, "utf-16"]}}
    async with running(tmp_path, capabilities) as editor:
        opened = editor.open("a.ss", 'fn f(x: [b]):\n    print("é😀", $0x, nothing)\n')
        assert editor.capabilities["positionEncoding"] == encoding
        found = await editor.ask("textDocument/hover", **opened)
        assert found["range"] == stretch(1, column, column + 1)
        (error,) = await editor.diagnostics(opened["textDocument"]["uri"], "E0201")
        assert error["range"] == stretch(1, column + 3, column + 10)
