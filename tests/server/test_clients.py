"""Settings, clients that lack a capability, and users' text in Markdown."""

import pytest

from shapescript_lsp.client import inert, markup
from tests.support.server import CAPABILITIES, Stepper

URI = "file:///nowhere/a.ss"
DOCUMENT = {"textDocument": {"uri": URI}}
PROGRAM = """\
## See [here](command:run) <img src=x>.
fn f(x: [b]) -> [b]:
    y = x |> relu |> tanh
    return f(y)

"""


def at(line, character):
    return {**DOCUMENT, "position": {"line": line, "character": character}}


def opened(**options):
    stepper = Stepper(**options)
    stepper.open(URI, PROGRAM)
    return stepper


def hints(stepper):
    everything = {"start": at(0, 0)["position"], "end": at(9, 0)["position"]}
    return [
        one["label"] for one in stepper.ask("textDocument/inlayHint", **DOCUMENT, range=everything)
    ]


def test_settings_come_at_the_start_on_request_and_when_they_change():
    capabilities = {"workspace": {"configuration": True, "inlayHint": {"refreshSupport": True}}}
    stepper = opened(capabilities=capabilities, options={"inlayHints": {"pipelines": False}})
    assert hints(stepper) == [": [b] NonNeg"]
    (request,) = stepper.sent("workspace/configuration")
    stepper.answer(request, [{"inlayHints": {"assignments": False}}])
    assert hints(stepper) == [] and len(stepper.sent("workspace/inlayHint/refresh")) == 1
    settings = {"shapescript": {"inlayHints": {"pipelines": True, "assignments": "yes"}}}
    stepper.send("workspace/didChangeConfiguration", settings=settings)
    assert hints(stepper) == ["[b] NonNeg", "[b] NonNeg"]
    stepper.send("workspace/didChangeConfiguration", settings=None)
    stepper.turns()
    assert len(stepper.sent("workspace/configuration")) == 2


def test_a_client_without_capabilities_gets_the_plainest_forms():
    stepper = opened(capabilities={})
    assert stepper.ask("textDocument/hover", **at(1, 3))["contents"] == {
        "kind": "plaintext",
        "value": "fn f(x: [b]) -> [b]\n\nSee [here](command:run) <img src=x>.",
    }
    items = stepper.ask("textDocument/completion", **at(5, 0))["items"]
    assert items and not any("insertText" in item or item["kind"] > 18 for item in items)
    (signature,) = stepper.ask("textDocument/signatureHelp", **at(3, 13))["signatures"]
    assert signature["parameters"] == [{"label": "x: [b]"}]
    assert signature["documentation"] == "See [here](command:run) <img src=x>."
    assert all(isinstance(item.get("documentation", ""), str) for item in items)
    assert "location" in stepper.ask("textDocument/documentSymbol", **DOCUMENT)[0]
    assert stepper.capabilities["renameProvider"] is True
    assert not [message for message in stepper.received if "id" in message and "method" in message]


def test_the_format_that_a_client_lists_first_is_used():
    formats = {"hover": {"contentFormat": ["plaintext", "markdown"]}}
    stepper = opened(capabilities={"textDocument": formats})
    assert stepper.ask("textDocument/hover", **at(1, 3))["contents"]["kind"] == "plaintext"


def test_a_client_that_shows_no_related_places_gets_them_as_notes():
    messages = []
    for capabilities in (CAPABILITIES, {}):
        stepper = Stepper(capabilities=capabilities)
        stepper.open(URI, "dim A = 1\ndim A = 2\n")
        stepper.turns()
        (found,) = stepper.shown[URI]
        messages.append(found["message"])
    note = f"note: {found['relatedInformation'][0]['message']} (a.ss, line 1)"
    assert [note in message for message in messages] == [False, True]


def test_past_the_last_parameter_none_can_be_marked():
    stepper = Stepper()
    stepper.open(URI, PROGRAM.replace("f(y)", "f(y, )"))
    (signature,) = stepper.ask("textDocument/signatureHelp", **at(3, 16))["signatures"]
    assert (signature["label"], signature["parameters"]) == ("f(x: [b]) -> [b]", [])


def test_a_request_without_parameters_has_no_params():
    stepper = opened(capabilities={"workspace": {"inlayHint": {"refreshSupport": True}}})
    settings = {"shapescript": {"inlayHints": {"pipelines": False}}}
    stepper.send("workspace/didChangeConfiguration", settings=settings)
    stepper.turns()
    (request,) = stepper.sent("workspace/inlayHint/refresh")
    assert set(request) == {"jsonrpc", "id", "method"}


def test_a_doc_comment_reaches_hovers_and_completion_as_text():
    stepper, escaped = opened(), r"See \[here\](command:run) \<img src=x\>."
    assert stepper.ask("textDocument/hover", **at(1, 3))["contents"]["value"].endswith(escaped)
    items = stepper.ask("textDocument/completion", **at(3, 12))["items"]
    assert next(one for one in items if one["label"] == "f")["documentation"]["value"] == escaped


@pytest.mark.parametrize(
    ("text", "markdown"),
    [
        ("`[b C]` of log_softmax", "`[b C]` of log_softmax"),
        ("![a](b) &lt; _c_ *d*", r"!\[a\](b) \&lt; \_c\_ \*d\*"),
        (r"\<b>", r"\\\<b\>"),
        ("``a`<b>`", r"\`\`a`<b>`"),
        ("`a\n<b>`", "\\`a\n\\<b\\>\\`"),
        ("a\n:-\n    # b", "a\n\\:-\n\\# b"),
        ("```html", r"\`\`\`html"),
    ],
)
def test_only_code_in_backticks_keeps_a_meaning(text, markdown):
    assert inert(text) == markdown


def test_code_cannot_close_its_fence():
    assert markup(True, [], 'a = "```"')["value"] == '````shapescript\na = "```"\n````'
