"""A function or a model that grows line by line, and keeps only what the checker accepts."""

from collections import Counter
from contextlib import suppress
from random import Random

from shapescript_core.check.analysis import PLACEHOLDER
from shapescript_core.sizes import Var, number
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis, Group, merged, show_shape
from shapescript_core.workspace import analyses
from tests.promise.trial import crashed, errors_in
from tests.support.programs import workspace_of

DIMS = {"C": "3", "D": "4", "E": "4", "H": "2", "Dh": "D / H", "Out": "C"}
GROUP = Group("g")
ELEMENTS = [""] * 14 + ["f32", "f64", "bf16", "f16", "i64", "i32", "u8", "Mask", "Mask"]
ELEMENTS += ["Prob", "NonNeg", "Positive", "Logit", "Index[{}]", "Index[{}]", "f32 NonNeg"]
ELEMENTS += ["Prob over {}", "LogProb over {}", "Logit over {}"] * 2


def named(*names):
    return [Axis(Var(name).size) for name in names]


DECLARED, GENERIC, OF_MODEL = named(*DIMS), named(*"bbbttchw"), named("A", "A", "B")


class Stuck(Exception):
    """This line cannot be made from what there is."""


class CheckerCrash(Exception):
    def __init__(self, failure):
        self.failure = failure


class Program:
    """The finished items. `counts` has how many texts the checker has judged."""

    def __init__(self, seed):
        self.random = Random(seed)
        self.text = "".join(f"dim {name} = {value}\n" for name, value in DIMS.items())
        self.workspace, self.file = workspace_of(self.text)
        self.counts = Counter()
        self.functions = []
        self.models = []
        self.built_ins = []
        self.tastes = {}

    def favoured(self, weights):
        """One of the keys. Each program has its own tastes, so that rare moves meet."""
        for option in weights:
            self.tastes.setdefault(option, self.random.choice((0.05, 0.05, 1, 1, 5)))
        return self.random.choices(list(weights), [w * self.tastes[o] for o, w in weights.items()])[
            0
        ]

    def judge(self, addition):
        """The analysis of the last body, or None if there is an error."""
        self.counts["texts judged"] += 1
        try:
            self.workspace.set_text(self.file.path, self.text + addition)
            if errors_in(self.workspace, self.file):
                return None
        except Exception as error:
            raise CheckerCrash(crashed("the checker", error, self.text + addition)) from error
        self.counts["texts accepted"] += 1
        return analyses(self.file.items[-1])[1]


class Draft:
    """`variables` and `axes` are what the checker sees at the end of the last line.

    One thing stands on each line, so that a failure can be shrunk by deleting lines.
    """

    def __init__(self, program, name, is_model):
        self.program = program
        self.random = program.random
        self.name = name
        self.is_model = is_model
        self.parameters, self.where, self.members, self.lines, self.built_ins = [], [], [], [], []
        self.result = ""
        self.depth = 0
        self.variables, self.axes = {}, {}

    def text(self):
        lines = [f"fn {'forward' if self.is_model else self.name}("]
        lines += [f"    {parameter}," for parameter in self.parameters]
        where = f" where {', '.join(self.where)}" if self.where else ""
        lines += [f"){self.result}{where}:", *(f"    {line}" for line in self.lines)]
        if self.is_model:
            inner = [f"    {line}" for line in (*self.members, *lines)]
            lines = [f"model {self.name}(A: dim, B: dim):", *inner]
        return "\n".join(lines) + "\n"

    def attempt(self, change):
        """Keeps what `change` adds if it checks."""
        lists = (self.parameters, self.where, self.members, self.lines, self.built_ins)
        lengths, before = list(map(len, lists)), (self.depth, self.result, dict(self.variables))
        with suppress(Stuck):
            change(self)
            self.write(PLACEHOLDER)
            analysis = self.program.judge(self.text())
            self.lines.pop()
            if analysis:
                if cursor := analysis.cursor:
                    # As in Python, what only a loop assigns is missing after an empty loop.
                    self.variables = {
                        name: one.type for name, one in cursor.variables.items() if not one.leftover
                    }
                    self.axes = cursor.axes
                return True
        for one, length in zip(lists, lengths, strict=True):
            del one[length:]
        self.depth, self.result, self.variables = before
        return False

    def write(self, line):
        self.lines.append("    " * self.depth + line)
        self.depth += line.endswith(":")

    def new_name(self, prefix="v"):
        return f"{prefix}{len(self.lines)}"

    def parameter(self, type_):
        name = f"x{len(self.parameters)}"
        self.parameters.append(f"{name}: {type_}")
        return name

    def member(self, keyword, rest):
        name = f"m{len(self.members)}"
        self.members.append(f"{keyword} {name}{rest}")
        return name

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *options):
        """One of `options`, called if it is a function."""
        if not options:
            raise Stuck
        option = self.random.choice(options)
        return option() if callable(option) else option

    def variable(self, form=ty.Tensor, suits=bool):
        """A name and its type. The newest are the likeliest."""
        found = [(n, t) for n, t in self.variables.items() if isinstance(t, form) and suits(t)]
        return self.pick(*found, *found[-2:], *found[-1:])

    def use(self, name):
        """The variable, or now and then the expression that it was given, so that they nest."""
        given = [line.split(" = ", 1)[1] for line in self.lines if line.startswith(f"{name} = ")]
        return f"({given[-1]})" if given and self.chance(0.25) else name

    def operand(self, suits=bool):
        name, tensor = self.variable(suits=suits)
        return self.use(name), tensor

    def fixed_axis(self):
        """One that a model's member may have."""
        return self.pick(*DECLARED, *OF_MODEL * (2 * self.is_model), Axis(number(self.pick(1, 2))))

    def axis(self):
        if self.chance(0.07):
            a, b, two = self.pick(*GENERIC), self.fixed_axis(), number(2)
            sums = (a.size + number(1), a.size + b.size, two * a.size + number(1))
            return self.pick(merged((a, b)), merged((b, a)), *map(Axis, sums), Axis(number(0)))
        return self.pick(*GENERIC) if self.chance(0.65) else self.fixed_axis()

    def shape(self, most=3, may_have_group=True):
        entries = [self.axis() for _ in range(self.pick(*range(most + 1), most - 1, most))]
        if may_have_group and self.chance(0.15):
            entries.insert(self.pick(0, 0, self.random.randint(0, len(entries))), GROUP)
        return tuple(entries)

    def tensor_type(self, shape):
        element = self.pick(*ELEMENTS)
        axes = [entry for entry in shape if isinstance(entry, Axis)]
        if "over" in element and not axes:
            element = ""
        axis = self.pick(*axes) if "over" in element else self.axis()
        return f"{show_shape(shape)} {element.format(axis)}".rstrip()

    def size(self, depth=1):
        """An expression for a whole number, often a size that is in use."""
        if depth and self.chance(0.3):
            form = self.pick("{}+{}", "{}-{}", "{}*{}", "{}//{}", "{}%{}", "{}/{}", "{}**{}")
            form = self.pick(*[f"({form})"] * 4, "min({}, {})", "max({}, {})")
            right = self.pick("1", "2", "2") if "**" in form or self.chance(0.5) else self.size(0)
            return form.format(self.size(depth - 1), right)
        names = [name for name, one in self.axes.items() if isinstance(one.type, ty.Int)]
        names += [name for name, type_ in self.variables.items() if isinstance(type_, ty.Int)]
        return self.pick(*names, *names, "0", "1", "1", "2", "3", lambda: str(self.fixed_axis()))
