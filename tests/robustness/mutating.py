"""Small changes to real programs, token by token, so that most of each one still makes sense."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
SAMPLES = [ROOT / "examples", ROOT / "tests/language/programs", ROOT / "docs"]

_TOKEN = re.compile(r"""\w+(?:\.\d+)?|\n *| +|#.*|\|>|->|\.\.\.?|[-+*/<>=!]+|.""")
_WORD = re.compile(r"[^\W\d]\w*")
_NUMBERS = "0 1 2 3 -1 0.0 0.5 1e308 64 4294967296 9223372036854775807".split()  # noqa: SIM905
_OPERATORS = "+ - * / // % ** @ & | ^ << >> < <= == != and or in is |> to as".split()  # noqa: SIM905
_VALUES = """
    None True "s" f"{x}" [] () ... _ all inf training self torch é float int bool str dim dims i64
    bf16 Mask Prob Logit NonNeg Index[2] ?n ..g [1] [[1.0]] (1,2) zeros() zeros(0) range(2) relu
    Chain() Identity() Linear(2,2) len print main forward
""".split()  # noqa: SIM905
_WRAPPERS = [
    *("(§)", "[§]", "(§, §)", "-§", "not §", "§[0]", "§[1:]", "§[None]", "§[...]", "§()", "§.x"),
    *("(§ if § else §)", "(§ if training else None)", "[§ for _ in range(2)]", 'f"{§:{§}}"'),
    *(
        "(§ |> relu)",
        "(§ to float)",
        "(§ as [_])",
        "len(§)",
        "min(§, 1)",
        "(§-1)",
        "(§//§)",
        "2**§",
    ),
]
_BLOCKS = ["if True:", "if training:", "while True:", "for _ in range(2):", "with no_grad():"]
_STATEMENTS = ["break", "continue", "pass", "return", "assert False", "else: pass"]


def programs(folders=SAMPLES):
    """The text of each `.ss` file, and of each ShapeScript block in a page, with its path."""
    found = []
    for path in sorted(path for folder in folders for path in folder.rglob("*")):
        if path.suffix == ".ss":
            found.append((str(path), path.read_text("utf-8")))
        elif path.suffix == ".md" and path.name != "library.md":
            blocks = re.findall(r"(?ms)^```shapescript\n(.*?)^```", path.read_text("utf-8"))
            found += [(str(path.with_suffix(".ss")), block) for block in blocks]
    return found


def mutated(text, random, names):
    """`text` with one change, and where it is. `names` may be put in besides the text's own."""
    if random.random() < 0.2:
        return _line_changed(text, random)
    tokens = [m for m in _TOKEN.finditer(text) if m[0].strip() and m[0][0] != "#"]
    if not tokens:
        return random.choice(_VALUES), 0
    index = random.randrange(len(tokens))
    token, nearby = tokens[index], [m[0] for m in tokens[max(index - 40, 0) : index + 40]]
    end = token.end()
    if random.random() < 0.8:
        is_called = text.startswith("(", end) and random.random() < 0.7
        new = random.choice(names) if is_called else _alike(token[0], nearby, random)
    elif random.random() < 0.5:
        new = random.choice([*nearby, *_OPERATORS]) + " " + token[0]
    else:
        new, end = "", tokens[min(index + random.randrange(4), len(tokens) - 1)].end()
    return text[: token.start()] + new + text[end:], token.start()


def _alike(token, nearby, random):
    if token in _OPERATORS:
        return random.choice(_OPERATORS)
    if not token[0].isalnum():
        return random.choice(nearby)
    words = [word for word in nearby if _WORD.fullmatch(word)] or _VALUES
    wrapped = [wrapper.replace("§", token) for wrapper in _WRAPPERS]
    return random.choice(random.choice([words, words, _NUMBERS, _VALUES, wrapped]))


def _line_changed(text, random):
    lines = text.split("\n")
    index = random.randrange(len(lines))
    line = lines[index]
    indent = " " * (len(line) - len(line.lstrip()))
    lines[index : index + 1] = random.choice(
        [
            [],
            [line, line],
            [line, indent + random.choice(lines).strip()],
            [line, indent + random.choice(_STATEMENTS)],
            [indent + random.choice(_BLOCKS), "    " + line],
            [line[: random.randint(0, len(line))]],
        ]
    )
    return "\n".join(lines), sum(len(above) + 1 for above in lines[:index]) + len(indent)
