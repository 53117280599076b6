"""Programs that have too much of one thing. Each is made from a count."""

from textwrap import indent


def main(*lines):
    return "fn main():\n" + indent("\n".join(lines), "    ") + "\n"


def each(template, count, separator="\n"):
    """The template for each `{i}` below `count`. `{j}` is the next number."""
    return separator.join(template.format(i=i, j=i + 1) for i in range(count))


def blocks(opener, depth, innermost):
    openers = [" " * level + opener.format(i=level) for level in range(depth)]
    return "\n".join([*openers, indent(innermost, " " * depth)])


def nested(before, core, after, depth):
    return before * depth + core + after * depth


def shown(expression, *lines):
    return main(
        "x = ones(2)",
        "k = len([1])",
        "on = item(sum(x, over=all)) > 0",
        *lines,
        f"print({expression})",
    )


def function(parameters, result, *lines):
    return f"fn f({parameters}) -> {result}:\n" + indent("\n".join(lines), "    ") + "\n"


def recursive(inner, outer):
    return (
        "model M(n: dim):\n"
        f"    layer m: fn([2]) -> [2] = M({inner}) if n > 0 else Linear(2, 2)\n"
        "    fn forward(x: [2]) -> [2]: return m(x)\n"
    ) + main(f"print(M({outer})(ones(2)))")


PROGRAMS = {
    "open brackets": lambda n: main("x = " + "(" * n),
    "brackets": lambda n: shown(nested("(", "x", " + 1)", n)),
    "calls": lambda n: shown(nested("relu(", "x", ")", n)),
    "overloaded calls": lambda n: shown(nested("max(1, ", "k", ")", n)),
    "calls with helpers": lambda n: shown(nested("where(x > 0, x, 1 - ", "x", ")", n)),
    "nested lists": lambda n: shown(nested("[", "1", "]", n)),
    "nested tensor literal": lambda n: shown(
        f"sum(tensor({nested('[', '1.0', ']', n)}), over=all)"
    ),
    "nested comprehensions": lambda n: shown(nested("[", "1", " for _ in range(1)]", n)),
    "clauses": lambda n: shown(f"[1 {each('for i{i} in range(1)', n, ' ')}]"),
    "nested types": lambda n: (
        function(f"a: {nested('List[', 'int', ', 1]', n)}", "int", "return 1")
        + main(f"print(f({nested('[', '1', ']', n)}))")
    ),
    "nested function types": lambda n: (
        function(f"a: {nested('fn(', 'int', ') -> int', n)}", "int", "return f(a)") + main("pass")
    ),
    "result types": lambda n: (
        function(f"a: {'fn() -> ' * n}int", "int", "return f(a)") + main("pass")
    ),
    "nested chains": lambda n: main(
        f"net = {nested('Chain(relu, ', 'Linear(2, 2)', ')', n)}", "print(net(ones(2)))"
    ),
    "sum": lambda n: shown(each("x", n, " + ")),
    "sum of sizes": lambda n: f"dim A = 1\ndim B = {each('A', n, ' + ')}\n" + main("print(B)"),
    "powers": lambda n: shown(each("x", n, " ** ")),
    "tower": lambda n: f"dim A = {each('9', n, ' ** ')}\n" + main("print(A)"),
    "tower of constants": lambda n: shown(each("9", n, " ** ")),
    "repeated string": lambda n: f'const a = "a" * {n}\n' + main("print(len(a))"),
    "repeated list": lambda n: shown(f"len([1] * {n})"),
    "signs": lambda n: shown("-" * n + "x"),
    "ands": lambda n: shown(each("on", n, " and ")),
    "size conditions": lambda n: (
        function(
            "x: [a b]",
            "int",
            f"if {each('(a > {i} or b > {j})', n, ' and ')}:",
            "    return 1",
            "return 0",
        )
        + main("print(f(ones(2, 2)))")
    ),
    "conditionals": lambda n: shown("x if on else " * n + "x"),
    "subscripts": lambda n: shown("x" + "[:]" * n),
    "pipeline": lambda n: shown("x" + " |> relu" * n),
    "pipeline of claims": lambda n: shown("x" + " as [2] Positive to f64 to float" * (n // 3)),
    "pipeline in a comprehension": lambda n: shown(f"[x{' |> relu' * n} for _ in range(2)]"),
    "pipeline in a branch": lambda n: shown(f"(x{' |> relu' * n}) if on else x"),
    "pipeline in a condition": lambda n: shown(
        "x", f"while sum(x{' |> relu' * n}, over=all) < 0:", "    pass"
    ),
    "pipeline in a member": lambda n: (
        f"model M():\n    param w: [2] = ones(2){' |> relu' * n}\n" + main("print(M().w)")
    ),
    "pipeline of numbers": lambda n: shown("k" + " |> abs" * n),
    "chain": lambda n: main(f"net = Chain({each('Linear(2, 2)', n, ', ')})", "print(net(ones(2)))"),
    "ifs": lambda n: shown("x", blocks("if on:", n, "x = x + 1")),
    "loops": lambda n: shown("x", blocks("for i{i} in range(1):", n, "x = x - 1")),
    "loops that grow a list": lambda n: shown(
        "len(xs)", "xs = [x]", blocks("for i{i} in range(1):", n, "xs = xs + [x]")
    ),
    "whiles": lambda n: shown("x", blocks("while on:", n, "on = False")),
    "withs": lambda n: shown("x", blocks("with no_grad(), autocast(bf16):", n, "x = x + 1")),
    "contexts": lambda n: shown("x", f"with {each('no_grad()', n, ', ')}:", "    x = x + 1"),
    "elifs": lambda n: shown(
        "x", "if not on: pass", each("elif item(x[0]) == {j}: x = x + 1", n - 1)
    ),
    "elifs on sizes": lambda n: (
        function(
            "x: [a]",
            "int",
            "if a == 0: return 0",
            each("elif a == {j}: return {j}", n - 1),
            "return -1",
        )
        + main("print(f(ones(2)))")
    ),
    "elifs with bounds": lambda n: (
        function(
            "x: [a]",
            "int",
            "if a == 0: return 0",
            each("elif x[{i}] < 0: return {j}", n - 1),
            "return -1",
        )
        + main("print(f(ones(300)))")
    ),
    "elifs in loops": lambda n: shown(
        "x",
        blocks(
            "while on:",
            14,
            "on = False\nif on: pass\n"
            + each("elif sum(x |> relu |> relu |> relu, over=all) == {j}: x = x + 1", n - 1),
        ),
    ),
    "conditionals with pipelines": lambda n: shown(
        "(x |> relu |> relu |> relu |> relu) if on else " * n + "x"
    ),
    "comparisons with pipelines": lambda n: shown(
        each("(k |> abs |> abs |> abs |> abs)", n, " <= ")
    ),
    "statements": lambda n: shown("x", each("x = relu(x)", n)),
    "variables and branches": lambda n: shown("x", each("v{i} = x\nif on: x = v{i}", n)),
    "loops in a row": lambda n: shown("x", each("for i in range(2): x = x - 1", n)),
    "assertions": lambda n: (
        function("x: [a b]", "[]", each("assert a + {i} * b >= {i}", n), "return x[0, 0]")
        + main("print(f(ones(2, 2)))")
    ),
    "tuple": lambda n: shown("a[0]", f"a = ({each('x', n, ', ')})"),
    "unpacking": lambda n: shown("v0", f"{each('v{i}', n, ', ')} = {each('x', n, ', ')}"),
    "tensor literal": lambda n: shown(f"tensor([{each('{i}.5', n, ', ')}])"),
    "concatenation": lambda n: (
        "dim A = 2\n" + main("x = ones(A)", f"print(concat({each('x', n, ', ')}, over=A))")
    ),
    "fields": lambda n: shown('f"' + "{k} " * n + '"'),
    "digits": lambda n: shown("9" * n),
    "long unknown name": lambda n: shown("a" * n, f"{'a' * n}b = 1"),
    "parameters": lambda n: (
        function(each("x{i}: [a{i}]", n, ", "), "[a0]", "return x0")
        + shown(f"f({each('x', n, ', ')})")
    ),
    "members": lambda n: (
        "model M():\n"
        + each("    layer l{i} = Linear(2, 2)", n)
        + "\n"
        + main("print(M().l0.bias)")
    ),
    "rank": lambda n: shown(f"sum(ones({each('1', n, ', ')}), over=all)"),
    "rank by stacking": lambda n: shown("sum(x, over=all)", each("x = stack([x])", n)),
    "rank by indexing": lambda n: shown("sum(x, over=all)", each("x = x[None]", n)),
    "dims": lambda n: each("dim D{i} = D{j}", n) + f"\ndim D{n} = 2\n" + main("print(ones(D0))"),
    "dims in order": lambda n: (
        "dim D0 = 2\n" + each("dim D{j} = D{i} + 1", n) + "\n" + main(f"print(ones(D{n})[0])")
    ),
    "deep dims": lambda n: (
        each("dim D{i} = D{j}" + " + 0" * 200, n) + f"\ndim D{n} = 2\n" + main("print(ones(D0))")
    ),
    "models": lambda n: (
        each("model M{i}():\n    layer m = M{j}()", n)
        + f"\nmodel M{n}():\n    layer m = Linear(2, 2)\n"
        + main("net = M0()", "opt = adam(net)")
    ),
    "squares": lambda n: (
        "dim D0 = 2\n" + each("dim D{j} = D{i} * D{i}", n) + "\n" + main(f"print(D{n})")
    ),
    "squares of one": lambda n: (
        "dim D0 = 1\n"
        + each("dim D{j} = D{i} * D{i}", n)
        + "\n"
        + main(f"print(ones(D{n}) to [1])")
    ),
    "generic squares": lambda n: function(
        "x: [d0]", "int", each("dim d{j} = d{i} * d{i} + 1", n), f"return d{n}"
    ),
    "squared variables": lambda n: main("c = 3", each("c = c * c", n)),
    "doubled strings": lambda n: (
        'const c0 = "a"\n' + each("const c{j} = c{i} + c{i}", n) + "\n" + main("pass")
    ),
    "product of sums": lambda n: (
        function(
            each("x{i}: [a{i} b{i}]", n, ", "),
            f"[{each('(a{i}+b{i})', n, '*')}]",
            f"return zeros({each('(a{i}+b{i})', n, '*')})",
        )
        + main("pass")
    ),
    "minima": lambda n: (
        function(
            "x: [d0 e]",
            "[]",
            each("dim d{j} = min(d{i} + e, max(d{i} - 1, {j}))", n),
            f"return sum(zeros(d{n}), over=all)",
        )
        + main("pass")
    ),
    "doubled tuples": lambda n: main("a = 1", each("a = (a, a)", n)),
    "doubled lists": lambda n: main("a = [1]", each("a = a + a", n), "print(len(a))"),
    "doubled chains": lambda n: main(
        "a = Linear(2, 2)", each("a = Chain(a, a)", n), "print(a(ones(2)))"
    ),
    "doubled tensors": lambda n: (
        function(
            "x: [a]",
            "[]",
            "y = x",
            each("dim d{i} = len(y)\ny = concat(y, y, over=d{i})", n),
            "return sum(y, over=all)",
        )
        + main("pass")
    ),
    "wrapped lists": lambda n: main("a = 1", each("a = [a]", n)),
    "wrapped tuples": lambda n: main("a = 1", each("a = (a,)", n)),
    "huge range": lambda n: shown(f"len([i for i in range({n})])"),
    "huge slice": lambda n: (
        function("W: dims", "int", f"return len(W[1:{n}]) + W[{n}]") + main("pass")
    ),
    "huge split": lambda n: (
        f"dim A = {n}\n"
        + function(
            "x: [A]",
            "[1]",
            "return split(x, 1, over=A)[0] + chunk(x, A, over=A)[0] + unstack(x)[0]",
        )
        + main("pass")
    ),
    "list of sizes": lambda n: (
        function("W: dims", "int", "return len(W)") + main(f"print(f([{each('2', n, ', ')}]))")
    ),
    "repeated sizes": lambda n: (
        function("W: dims", "int", "return len(W)") + main(f"print(f([2] * {n}))")
    ),
    "recursion": lambda n: recursive("n - 1", n),
    "endless model": lambda n: recursive("n + 1", n),
    "blank lines": lambda n: "\n" * n + main("pass"),
}
