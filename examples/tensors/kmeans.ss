# Lloyd's algorithm for k-means clustering.

fn nearest(points: [n d], centres: [k d]) -> [n] Index[k]:
    return argmin(cdist(points, centres), over=k)

## The mean of each cluster. An empty one keeps its centre.
fn recentre(points: [n d], cluster: [n] Index[k], centres: [k d]) -> [k d]:
    members = one_hot(cluster)
    counts = sum(members, over=n)
    means = dot(members, points, over=n) / clamp(counts, min=1)
    return where(counts > 0, means, centres)

## Moves `centres` until no point changes its cluster, or for `limit` rounds.
fn kmeans(points: [n d], centres: [k d], limit: int = 100) -> ([k d], [n] Index[k]):
    cluster = nearest(points, centres)
    for _ in range(limit):
        centres = recentre(points, cluster, centres)
        previous = cluster
        cluster = nearest(points, centres)
        if all(cluster == previous, over=n):
            break
    return centres, cluster
