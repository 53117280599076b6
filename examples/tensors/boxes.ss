# Overlaps between boxes, and non-maximum suppression.

## Left, top, right, bottom.
dim Edges = 4

fn area(boxes: [..s Edges]) -> [..s] NonNeg:
    return relu(boxes[..., 2] - boxes[..., 0]) * relu(boxes[..., 3] - boxes[..., 1])

## The intersection over the union, for every pair. Two empty boxes give 0.
fn iou(first: [n Edges], second: [m Edges]) -> [n m] NonNeg:
    a = first to [n 1 Edges]
    b = second to [1 m Edges]
    sides: [n m xy] = minimum(a[..., 2:], b[..., 2:]) - maximum(a[..., :2], b[..., :2])
    shared = prod(relu(sides), over=xy)
    return shared / clamp(area(a) + area(b) - shared, min=1e-9)

## The boxes, best first, that no better surviving box overlaps by more than `threshold`.
fn suppress(boxes: [n Edges], scores: [n], threshold: float) -> [?kept] Index[n]:
    order = argsort(scores, over=n, descending=True)
    ranked = boxes[order]
    hides = triu(iou(ranked, ranked) > threshold, 1)
    alive = ones(n) > 0
    for i in range(n):
        alive &= ~(hides[i] & alive[i])
    return order[alive]
