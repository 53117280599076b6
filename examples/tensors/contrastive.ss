# Losses that pull matching embeddings together, and push the others apart.

## The cosine between each row of `a` and each row of `b`.
fn similarity(a: [n d], b: [m d]) -> [n m]:
    return normalize(a, over=d) @ transpose(normalize(b, over=d))

## CLIP's loss: each image must pick its own caption from the batch, and each caption its image.
fn paired_loss(images: [n d], captions: [n d], temperature: float = 0.07) -> [] NonNeg:
    scores: [image caption] = similarity(images, captions) / temperature
    by_image = cross_entropy(scores, arange(n), over=caption)
    by_caption = cross_entropy(scores, arange(n), over=image)
    return (by_image + by_caption) / 2

## SimCLR's loss: each view must pick the other view of its example from all the rest.
fn two_view_loss(first: [n d], second: [n d], temperature: float = 0.5) -> [] NonNeg:
    views = concat(first, second, over=n)
    scores: [anchor other] = similarity(views, views) / temperature
    partner = roll(arange(2 * n), n, over=2 * n)
    return cross_entropy(mask(scores, eye(2 * n) == 0), partner, over=other)
