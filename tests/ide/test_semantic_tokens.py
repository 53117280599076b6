from shapescript_core.ide.semantic_tokens import semantic_tokens
from tests.support.cursors import fixture


def tokens_of(source, **others):
    file = fixture(source, **others).file
    return [
        (item.text[token.start : token.end], token)
        for item in file.items
        for token in semantic_tokens(item)
    ]


def test_dims_generic_axes_and_kinds_are_told_apart():
    source = """
    from other import C
    model M(K: dim):
        param w: [K C] = zeros(K, C)
        fn forward(x: [..b K] f32) -> [..b C] Logit over C:
            half = (
            y = x @ w
            return y
    """
    found = " ".join(f"{text}:{token.sort}" for text, token in tokens_of(source, other="dim C = 3"))
    assert found == (
        "other:module C:dim M:model K:axis dim:type "
        "w:param K:axis C:dim zeros:function K:axis C:dim "
        "forward:method x:parameter b:group K:axis f32:type b:group C:dim Logit:kind C:dim "
        "half:variable y:variable x:parameter w:param y:variable"
    )


def test_declarations_and_built_ins_are_marked():
    found = tokens_of("fn f(x: [n]) -> [n]:\n    return relu(x)")
    assert [text for text, token in found if token.is_declaration] == ["f", "x", "n"]
    assert [text for text, token in found if token.is_builtin] == ["relu"]
