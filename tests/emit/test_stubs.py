"""The hints that a `.pyi` gives to constants and members."""

import ast

from shapescript_core.emit import Options, emit_module
from shapescript_core.stubs import stub_of
from tests.support.programs import workspace_of


def test_each_member_has_the_class_that_it_has_when_it_runs():
    _, file = workspace_of("""
        const Tensor = 0.5
        model Leaf():
            state seen: [] = zeros()
        model Net(n: dim):
            param gain: [n] | None = ones(n) if n > 1 else None
            param gains = [ones(n) for _ in range(2)]
            layer leaf = Leaf()
            layer leaves = [Leaf() for _ in range(2)]
            layer steps = Chain(relu)
            layer act: fn([n]) -> [n] = tanh
    """)
    stub = ast.parse(stub_of(file, emit_module(file, Options()).source))
    hints = {
        node.target.id: ast.unparse(node.annotation)
        for node in ast.walk(stub)
        if isinstance(node, ast.AnnAssign)
    }
    assert hints == {
        "Tensor": "float",
        "seen": "_torch.Tensor",
        "gain": "_nn.Parameter | None",
        "gains": "_nn.ParameterList",
        "leaf": "Leaf",
        "leaves": "_nn.ModuleList",
        "steps": "_nn.Sequential",
        "act": "_nn.Module",
    }
