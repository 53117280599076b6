import re
from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shapescript_core.diagnostics import Diagnostic
from shapescript_core.diagnostics.render import footer, render
from shapescript_core.source import Anchor, LineTable, Span


def at(text, part, path="a.ss"):
    start = text.index(part)
    return Span(Anchor(path), start, start + len(part))


def shown(diagnostic, text, color=False, **others):
    return render(diagnostic, lambda path: (path, LineTable(others.get(path, text))), color)


def snippet(diagnostic, text):
    """The lines below the location, without the empty first row."""
    return shown(diagnostic, text).splitlines()[3:]


def test_notes_come_before_helps_and_the_gutter_fits_the_line_number():
    text = "\n" * 11 + "    y = f(x)\n"
    diagnostic = Diagnostic("W0501", "odd", at(text, "f(x)"), "here").help("do\nthis").note("why")
    assert shown(diagnostic, text) == dedent("""\
        warning[W0501]: odd
          --> a.ss:12:9
           |
        12 |     y = f(x)
           |         ^^^^ here
           |
           = note: why
           = help: do
                   this
        """)


def test_an_error_without_a_code_and_a_label_in_another_file():
    text, library = "f(1)\n", "\n" * 9 + "fn f(x: [n]):\n"
    diagnostic = Diagnostic("", "bad", at(text, "1")).also(at(library, "x: [n]", "lib"), "declared")
    assert shown(diagnostic, text, lib=library) == dedent("""\
        error: bad
          --> a.ss:1:3
           |
         1 | f(1)
           |   ^
           |
          ::: lib:10:6
           |
        10 | fn f(x: [n]):
           |      ------ declared
        """)


def test_labels_on_one_line_hang_below_their_spans():
    text = "aa + bb + cc"
    diagnostic = Diagnostic("E0401", "m", at(text, "bb"), "two")
    diagnostic.also(at(text, "cc"), "three").also(at(text, "aa"), "one")
    assert snippet(diagnostic, text) == [
        "1 | aa + bb + cc",
        "  | --   ^^   -- three",
        "  | |    |",
        "  | |    two",
        "  | one",
    ]


def test_a_span_inside_another_stays_visible():
    text = "f(arg) + 1"
    diagnostic = Diagnostic("E0401", "m", at(text, "f(arg)"), "call").also(at(text, "arg"), "it")
    assert snippet(diagnostic, text)[1:] == ["  | ^^---^", "  | | |", "  | | it", "  | call"]


def test_far_labels_skip_lines_and_near_ones_do_not():
    text = "a\nb\nc\nd\ne\nf\n"
    diagnostic = Diagnostic("E0401", "m", at(text, "f")).also(at(text, "a"), "")
    assert snippet(diagnostic.also(at(text, "c"), ""), text) == [
        *("1 | a", "  | -", "2 | b", "3 | c", "  | -", "...", "6 | f", "  | ^"),
    ]


def test_a_span_of_many_lines_shows_its_ends():
    text = "x = f(\n a,\n b,\n c,\n d,\n)\n"
    diagnostic = Diagnostic("E0401", "m", at(text, text[4:]), "all this")
    assert snippet(diagnostic, text) == [
        "1 |   x = f(",
        "  |  _____^",
        "2 | |  a,",
        "3 | |  b,",
        "... |",
        "6 | | )",
        "  | |_^ all this",
    ]


@pytest.mark.parametrize(
    ("text", "offset", "expected"),
    [
        ("ab\n", 1, ["1 | ab", "  |  ^"]),
        ("ab\n", 3, ["1 | ab", "  |   ^"]),
        ("ab", 2, ["1 | ab", "  |   ^"]),
        ("", 0, ["1 |", "  | ^"]),
    ],
)
def test_an_empty_span_has_one_caret(text, offset, expected):
    assert snippet(Diagnostic("E0101", "m", Span(Anchor("a"), offset, offset)), text) == expected


@pytest.mark.parametrize(
    ("before", "word", "column", "width"),
    [("\t", "x", 4, 1), ("幅 = ", "高さ", 5, 4), ("e\u0301 = ", "a\u0300b", 4, 2)],
)
def test_carets_count_cells_and_the_location_counts_characters(before, word, column, width):
    text = before + word
    lines = shown(Diagnostic("E0201", "m", at(text, word)), text).splitlines()
    assert lines[1] == f" --> a.ss:1:{len(before) + 1}"
    assert lines[-1] == "  | " + " " * column + "^" * width


def test_a_long_line_is_cut_around_each_label():
    text = "a" * 5000 + "ONE" + "b" * 5000 + "TWO" + "c" * 5000
    diagnostic = Diagnostic("E0101", "m", at(text, "ONE")).also(at(text, "TWO"), "")
    source, marks = snippet(diagnostic, text)
    assert re.fullmatch(r"1 \| \.\.\.a{50}ONEb{50}\.\.\.b{50}TWOc{50}\.\.\.", source)
    assert (marks.index("^^^"), marks.index("---")) == (source.index("ONE"), source.index("TWO"))


def test_color_adds_only_escapes():
    text = "aa + bb"
    diagnostic = Diagnostic("E0401", "m", at(text, "bb"), "b").also(at(text, "aa"), "a").note("n")
    painted = shown(diagnostic, text, color=True)
    assert "\x1b[1;31m^^" in painted
    assert re.sub(r"\x1b\[[\d;]+m", "", painted) == shown(diagnostic, text)


HOSTILE = st.text("ab \t\n\r\x1b\x00\x7f\x9b\u202e\u2028幅\u0301", max_size=30)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(HOSTILE, HOSTILE, st.lists(st.tuples(*[st.integers(0, 32)] * 2), min_size=1, max_size=4))
def test_any_spans_render_and_no_control_character_gets_through(text, words, bounds):
    spans = [Span(Anchor(words), *sorted(pair)) for pair in bounds]
    diagnostic = Diagnostic("E0101", words, spans[0], words).note(words).help(words)
    for span in spans[1:]:
        diagnostic.also(span, words)
    assert shown(diagnostic, text).replace("\n", "").isprintable()


def test_the_footer_names_each_code_once():
    def of(*codes):
        return footer(Diagnostic(code, "m", at("x", "x")) for code in codes)

    assert of() == of("") == ""
    assert of("E0401", "E0401") == (
        "For more information about E0401, run `shapescript explain E0401`.\n"
    )
    assert "E0201, E0401 or W0501" in of("W0501", "E0401", "E0201")
