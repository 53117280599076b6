"""Compiled programs compute what plain PyTorch does."""

import inspect

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from shapescript.errors import ShapeError
from tests.support.running import compiled


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture(params=[True, False], ids=["checked", "unchecked"])
def build(request):
    return lambda source, **others: compiled(source, request.param, **others)


def test_axes_move_by_name(build):
    ss = build("""
        fn heads(x: [b t 6]) -> [b*2 t 3]:
            return x as [b t 2*3] to [b*2 t 3]
        fn group(x: [..a m n]) -> [n ..a m 2]:
            return x to [n ..a m 2]
        fn by_name(x: [b h t t], row: [b], square: [t t]) -> [b h t t]:
            return x * row + square
        fn past_a_group(x: [n ..rest], scale: [n]) -> [n ..rest]:
            return x * scale
    """)
    x = torch.randn(3, 3, 6)
    assert_close(ss.heads(x), x.view(3, 3, 2, 3).transpose(1, 2).reshape(6, 3, 3))
    assert_close(ss.group(x), x.permute(2, 0, 1)[..., None].expand(6, 3, 3, 2))
    assert_close(ss.group(x[0]), x[0].T[..., None].expand(6, 3, 2))
    y, row, square = torch.randn(2, 2, 2, 2), torch.randn(2), torch.randn(2, 2)
    assert_close(ss.by_name(y, row, square), y * row[:, None, None, None] + square)
    assert_close(ss.past_a_group(y, row), y * row[:, None, None, None])
    assert_close(ss.past_a_group(row, row), row * row)


def test_several_axes_at_once(build):
    ss = build("""
        fn apart(x: [a b c]) -> ([b], [a b c] Prob, [b] Index[a*c]):
            return sum(x, over=(a, c)), softmax(x, over=(a, c)), argmax(x, over=(a, c))
        fn group(x: [..g n]) -> [n]:
            return mean(x, over=g)
    """)
    x = torch.randn(3, 3, 3)
    total, probs, best = ss.apart(x)
    assert_close(total, x.sum((0, 2)))
    assert_close(probs, x.exp() / x.exp().sum((0, 2), keepdim=True))
    assert_close(best, x.transpose(0, 1).flatten(1).argmax(1))
    assert_close(ss.group(x), x.mean((0, 1)))
    assert_close(ss.group(x[0, 0]), x[0, 0])


def test_an_axis_parameter_is_a_position_from_python(build):
    ss = build("""
        fn centre(x: [..a d ..z], over: axis d) -> [..a d ..z]:
            return x - mean(x, over=d)
        fn passes_on(x: [..a d ..z], over: axis d) -> [..a d ..z]:
            return centre(x, over=over)
    """)
    x = torch.randn(2, 2, 2)
    for dim in range(-3, 3):
        assert_close(ss.passes_on(x, dim), x - x.mean(dim, keepdim=True))


def test_slices_never_clamp(build):
    ss = build("""
        fn last(x: [n], k: dim) -> [k]:
            return x[-k:]
        fn all_but(x: [n], k: dim) -> [n-k]:
            return x[:-k]
    """)
    x = torch.arange(4.0)
    assert ss.last(x, 0).tolist() == []
    assert ss.last(x, 3).tolist() == [1, 2, 3]
    assert ss.all_but(x, 0).tolist() == [0, 1, 2, 3]
    with pytest.raises((ShapeError, ValueError), match="k = 5"):
        ss.last(x, 5)


def test_a_guard_waits_for_its_branch(build):
    ss = build("""
        fn first(x: [n], wanted: bool) -> []:
            return x[0] if wanted else zeros()
        fn positive_first(x: [n], wanted: bool) -> bool:
            return wanted and x[0] > 0
        fn firsts(xs: List[[n]]) -> List[[]]:
            return [x[0] for x in xs]
    """)
    empty = torch.zeros(0)
    assert ss.first(empty, False) == 0
    assert ss.positive_first(empty, False) is False
    assert ss.firsts([]) == []
    with pytest.raises((ShapeError, ValueError), match="n >= 1"):
        ss.firsts([empty])


def test_operands_run_in_the_order_written(build, capsys):
    ss = build("""
        fn say(text: str) -> [?n]:
            print(text)
            return ones(2)
        fn both() -> []:
            return sum(say("first"), over=all) + mean(say("second"), over=all)
    """)
    assert ss.both() == 3
    assert capsys.readouterr().out.split() == ["first", "second"]


def test_a_size_outlives_its_variable(build):
    ss = build("""
        fn shrinks(x: [n], k: int) -> [?m]:
            head = x[:k]
            k -= 1
            x = head * 2
            return concat(x, zeros(len(head)), ones(k), over=all)
    """)
    assert ss.shrinks(torch.ones(5), 2).tolist() == [2, 2, 0, 0, 1]


def test_loops(build):
    ss = build("""
        fn scan(x: [t d]) -> [t d]:
            total = 0
            rows = []
            for row in x:
                total += row
                rows += [total]
            return stack(rows)
        fn halves(x: [n]) -> [?m]:
            rest: [?m] = x
            while m > 1:
                rest = rest[: m // 2]
            return rest
        fn widths(sizes: dims) -> int:
            found = 0
            for i, width in enumerate(reversed(sizes)):
                found += len(zeros(width)) * i
            return found
        fn chunks(x: [n], size: int) -> List[[]]:
            return [sum(x[i : min(i + size, n)], over=all) for i in range(0, n, size)]
    """)
    x = torch.randn(4, 2)
    assert_close(ss.scan(x), x.cumsum(0))
    assert ss.halves(torch.arange(9.0)).tolist() == [0]
    assert ss.widths([5, 6, 7]) == 6 + 2 * 5
    assert [one.item() for one in ss.chunks(torch.ones(5), 2)] == [2, 2, 1]


def test_new_tensors_follow_the_call(build):
    ss = build("""
        fn made(n: dim) -> [n]:
            return inner(n)
        fn inner(n: dim) -> [n]:
            return ones(n)
        fn adds(x: [n]) -> [n]:
            x = x + made(n)
            return x @ made(n) * x
        fn of_a_list(xs: List[[n]]) -> [2]:
            return made(2)
    """)
    assert ss.made(2).dtype == torch.float32
    assert ss.adds(torch.ones(2, dtype=torch.float64)).dtype == torch.float64
    assert ss.adds(torch.ones(2, device="meta")).device.type == "meta"
    assert ss.of_a_list([torch.ones(1, dtype=torch.bfloat16)]).dtype == torch.bfloat16


def test_functions_as_values(build):
    ss = build("""
        fn twice(f: fn([..a]) -> [..a], x: [n]) -> [n]:
            return f(f(x))
        fn squashed(x: [n]) -> [n]:
            return twice(tanh, x)
        fn energy(x: [n], w: [n], scale: float = 2.0) -> []:
            return sum(x * x * w, over=n) * scale
        fn force(x: [n], w: [n]) -> [n]:
            return grad(energy, wrt=x)(x, w=w)
    """)
    x, w = torch.randn(3), torch.randn(3)
    assert_close(ss.squashed(x), x.tanh().tanh())
    assert_close(ss.twice(torch.sin, x), x.sin().sin())
    assert_close(ss.force(x, w), 4 * x * w)


def test_the_size_of_an_index_is_passed_unseen(build):
    ss = build("""
        dim C = 4
        fn spread(y: [n] Index[c]) -> [n c] Prob over c:
            return one_hot(y)
        fn classes(y: [n] Index[C]) -> [n C] Prob over C:
            return spread(y)
    """)
    y = torch.tensor([0, 1])
    assert_close(ss.classes(y), F.one_hot(y, 4).float())
    assert_close(ss.spread(y, _c=3), F.one_hot(y, 3).float())


def test_a_helper_follows_the_mode_of_its_model(build):
    ss = build("""
        fn noisy(x: [n]) -> [n]:
            return dropout(x, 0.5)
        model Net():
            layer chain = Chain(noisy, dropout(0.5))
            fn forward(x: [n]) -> [n]:
                return noisy(chain(x))
    """)
    net, x = ss.Net(), torch.ones(200)
    assert set(net(x).tolist()) == {0, 8}
    assert_close(net.eval()(x), x)


def test_files_import_each_other():
    ss = compiled(
        """
        import parts
        from parts import D as Width, Scale
        fn norm(x: [Width], double: bool) -> [parts.D]:
            return parts.double(x) if double else x
        model Outer():
            layer inner = Scale()
            fn forward(x: [Width]) -> [Width]:
                return inner(x) + zeros(Width)
        """,
        parts="""
        dim D = 3
        fn double(x: [D]) -> [D]:
            return 2 * x
        model Scale():
            param w: [D] = 3 * ones(D)
            fn forward(x: [D]) -> [D]:
                return x * w
        """,
    )
    assert ss.norm(torch.ones(3), True).tolist() == [2, 2, 2]
    assert ss.Width == 3
    assert ss.Outer()(torch.ones(3)).tolist() == [3, 3, 3]


def test_a_long_pipeline_runs(build):
    stages = " |> step |> relu" * 500
    ss = build(f"""
        fn step(x: [n]) -> [n]:
            return x + 1
        fn long(x: [n]) -> [n]:
            return x{stages}
    """)
    assert ss.long(torch.zeros(2)).tolist() == [500, 500]


def test_a_gradient_penalty_trains_a_model_with_state(build):
    ss = build("""
        model Critic():
            layer body = Chain(Linear(2, 3), BatchNorm1d(3), tanh)
            fn forward(x: [b 2]) -> []:
                return sum(body(x) ** 3, over=all)
        fn total(critic: Critic(), x: [b 2]) -> []:
            return critic(x)
        fn penalty(critic: Critic(), x: [b 2]) -> []:
            return sum(grad(total, wrt=x)(critic, x) ** 2, over=all)
        fn square(x: []) -> []:
            return x * x
        fn slope(x: []) -> []:
            return grad(square, wrt=x)(x)
    """)
    critic, x = ss.Critic(), torch.randn(5, 2, requires_grad=True)
    (slope,) = torch.autograd.grad(critic(x), x, create_graph=True)
    weight = critic.body[0].weight
    expected = torch.autograd.grad(slope.square().sum(), weight)
    assert_close(torch.autograd.grad(ss.penalty(critic, x.detach()), weight), expected)
    assert not ss.slope(torch.ones(())).requires_grad
    assert_close(torch.func.vmap(ss.slope)(torch.arange(3.0)), 2 * torch.arange(3.0))


def test_a_model_built_in_a_function_keeps_explicit_precision(build):
    ss = build("""
        model Mixed():
            param exact: [] f64 = (ones() to f64) / 3
            param plain: [] = ones()
        fn make(like: []) -> Mixed():
            return Mixed()
    """)
    made = ss.make(torch.ones((), dtype=torch.bfloat16))
    assert (made.exact.item(), made.plain.dtype) == (1 / 3, torch.bfloat16)


def test_an_initialiser_may_compute_a_size(build):
    ss = build("""
        model Wide(D: dim, ratio: float):
            dim Inner = int(D * ratio)
            layer up = Linear(D, round(D * ratio * 2))
            fn forward(x: [b D]) -> ([b ?n], [Inner]):
                return up(x), zeros(Inner)
    """)
    wide, inner = ss.Wide(4, 1.5)(torch.ones(1, 4))
    assert (wide.shape, inner.shape) == ((1, 12), (6,))


def test_a_weight_read_before_a_step_keeps_its_value():
    ss = compiled("""
        fn moved(net: Linear(2, 1)) -> []:
            before = transpose(net.weight)
            trained = [net.weight]
            minimize(sum(net(ones(2)), over=all), sgd(trained, lr=0.5))
            return sum(before - transpose(net.weight), over=all)
    """)
    assert_close(ss.moved(torch.nn.Linear(2, 1)), torch.tensor(1.0))


def test_what_leaves_autocast_is_at_the_working_precision():
    ss = compiled("""
        fn lowered(w: [2 2]) -> [2 2]:
            with autocast(bf16):
                return w @ w
        fn twice(w: [2 2]) -> [2 2]:
            with autocast(bf16):
                z = w @ w
            return z @ lowered(w) @ w
    """)
    assert_close(ss.twice(torch.eye(2)), torch.eye(2))


def test_a_model_that_is_only_adapted_keeps_its_weights():
    ss = compiled("""
        model Wrapped(K: dim, conv: Conv1d(1, 1, K)):
            layer f: fn([b 1 t]) -> [b 1 t-K+1] = conv
    """)
    assert len(list(ss.Wrapped(3, torch.nn.Conv1d(1, 1, 3)).parameters())) == 2


def test_a_parameter_is_still_a_size_once_its_name_is_reused(build):
    ss = build("""
        fn f(k: int) -> [?n]:
            k = ones(3)
            return concat(k, zeros(k), over=all)
    """)
    assert ss.f(1).tolist() == [1, 1, 1, 0]


def test_a_list_grows_in_place_only_where_nothing_can_tell(build):
    ss = build("""
        fn same(xs: List[int]) -> List[int]:
            return xs
        fn lists(given: List[int], n: dim) -> (List[int], List[int], List[int], List[int]):
            own = [0]
            first = [0]
            second = [0]
            alias = first
            through_a_call = same(second)
            for i in range(n):
                own += [i]
                first += [i]
                second += [i]
                given += [i]
            for one in own:
                own += [one]
            return own, alias, through_a_call, given
        fn history(n: dim) -> int:
            seen = []
            for i in range(n):
                seen += [i]
            return len(seen)
    """)
    given = [7]
    assert ss.lists(given, 1) == ([0, 0, 0, 0], [0], [0], [7, 0])
    assert given == [7]
    assert "append" in inspect.unwrap(ss.history).__code__.co_names


def test_a_long_element_is_computed_on_each_turn(build):
    ss = build(f"""
        fn firsts(xs: List[[n]]) -> List[[]]:
            return [x[0]{" |> tanh" * 9} for x in xs]
    """)
    xs = [torch.ones(1), -torch.ones(1)]
    assert [one.sign().item() for one in ss.firsts(xs)] == [1, -1]
