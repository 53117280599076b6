"""A small project, and random edits of it."""

import re
from textwrap import dedent

from tests.support.random_syntax import DEBRIS

FILES = {
    "pyproject.toml": "",
    "sizes.ss": '''
        devices cpu, cuda
        ## The width.
        dim D = 8
        dim H = 2
        dim Dh = D / H
        dim C = 3
        const eps = 1e-5
        const note = """two
        fn lines():"""

        fn rms(x: [..a d ..z], over: axis d) -> [..a ..z] NonNeg:
            return sqrt(mean(x ** 2, over=d) + eps)

        extern fn fetch(path: str) -> [?n D] from "data:fetch"
    ''',
    "nets/blocks.ss": """
        import sizes
        from sizes import D, H, rms

        model Block(W: dim) where W % H == 0:
            dim Part = W / H
            param gain: [W] = ones(W)
            layer up = Linear(W, 2 * W)
            layer down = Chain(relu, Linear(2 * W, W))

            ## Scales each row.
            fn norm(x: [b W]) -> [b W]:
                return gain * x / rms(x, over=W)

            fn forward(x: [b W]) -> [b W]:
                y = norm(x)
                    |> up
                    |> down
                return x + y

        model Stack(n: dim):
            layer blocks = [Block(D) for _ in range(n)]
            layer head = Linear(D, sizes.C)

            fn forward(x: [b D]) -> [b sizes.C]:
                for block in blocks:
                    x = block(x)
                return head(x)
    """,
    "main.ss": """
        from nets.blocks import Block, Stack as Net
        from sizes import (
            C,
            D,
            fetch,
        )

        # A comment between items.
        fn loss(net: Net(2), x: [b D], y: [b] Index[C]) -> []:
            return cross_entropy(net(x), y, over=C)

        fn main(steps: int = 3):
            net = Net(2)
            x = fetch("points") |> Block(D)
            for step in range(steps):
                print(f"{step}: {loss(net, x, argmax(net(x), over=C))}")
    """,
}
FILES = {name: dedent(text) for name, text in FILES.items()}
NAMES = ["sizes.ss", "nets/blocks.ss", "main.ss", "nets/sizes.ss", "nets.ss"]
LINES = [
    "import main",
    "import nets.blocks",
    "from main import loss",
    "from sizes import Dh as D",
    "from nets.blocks import D",
    "devices mps",
    "dim D = Dh * H",
    "dim H = Dh",
    "dim C = 4",
    "const eps = eps",
    "fn relu(x: [n]): pass",
    "model Block():",
    "    layer up = down",
    "    layer inner = Stack(1)",
    "    layer inner = Block(W)",
    "    dim W = Part",
    "## A doc comment.",
    "# A comment.",
    "",
]
_CHARACTERS = [*DEBRIS, *["(", ")", "[", "]", '"', '"""', "'''", "\n", "    ", "\\\n"] * 2]
# How a text is cut up, so that pieces can be deleted, copied, moved or replaced.
_CUTS = {
    "characters": r"(?s).",
    "words": r"\w+|\W+",
    "lines": r".*\n|.+",
    "members": r"(?m).*\n(?:^(?: {5}.*)?\n)*|.+",
    "items": r"(?m).*\n(?:^(?: .*)?\n)*|.+",
}


def edited(random, text):
    cut = random.choice([*_CUTS, "words", "lines"])
    pieces = re.findall(_CUTS[cut], text) or [""]
    at, other = (random.randrange(len(pieces)) for _ in range(2))
    if cut == "words":
        words = [index for index, piece in enumerate(pieces) if piece.isalnum()] or [0]
        pieces[random.choice(words)] = pieces[random.choice(words)]
        return "".join(pieces)
    new = random.choice(_CHARACTERS) if cut == "characters" else random.choice(LINES) + "\n"
    match random.choice(["delete", "insert", "insert", "copy", "move"]):
        case "delete":
            del pieces[at : at + random.choice((1, 1, 1, 3))]
        case "insert":
            pieces.insert(at, new)
        case "copy":
            pieces.insert(at, pieces[other])
        case "move":
            pieces.insert(at, pieces.pop(other))
    return "".join(pieces)


def change(random, project):
    """One edit of a file, or one change of the folder."""
    roll = random.random()
    name = random.choice(project.names if roll > 0.2 and project.names else NAMES)
    original = FILES.get(name, FILES["sizes.ss"])
    if roll < 0.04:
        project.delete(random.choice([name, "pyproject.toml"]))
    elif roll < 0.06:
        project.write(name, original.encode() + b"\xff")
    elif roll < 0.09:
        project.write("pyproject.toml", "")
    elif roll < 0.35 or name not in project.names:
        project.write(name, original)
    else:
        project.write(name, edited(random, project.text(name)))
