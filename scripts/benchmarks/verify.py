"""Whether two tools gave the same answer."""

import numpy as np

from benchmarks.workload import TOP_OVERALL, TOP_PER_NODE

TOLERANCE = 1e-6
HUBS, SAMPLED_ROWS = 300, 20


def assert_same(got, expected, floor=0):
    """Scores must agree; in rankings, tools may break ties their own way."""
    if isinstance(expected, tuple):
        got, expected = got[2], expected[2]
    np.testing.assert_allclose(np.asarray(got), np.asarray(expected), rtol=TOLERANCE, atol=floor)


def assert_unbeaten(ranking, job, work, score):
    """For rankings that no peer can make: `score` confirms listed pairs, and no likely rival beats them."""
    (x, y, values), n = ranking, work.num_nodes
    hubs = np.argsort(-np.bincount(work.edges.ravel(), minlength=n))[:HUBS]
    rows = np.concatenate([hubs[:3], np.random.default_rng(0).integers(0, n, SAMPLED_ROWS)])
    grids = [
        np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2) for axes in [(rows, np.arange(n)), (hubs, hubs)]
    ]
    rivals = np.concatenate([*grids, work.pairs])
    listed = np.stack([x, y], axis=1)
    if job == "predict":
        floor, shown = np.full(n, values[-1] if len(values) == TOP_OVERALL else 0), listed
        taken = np.concatenate([listed, listed[:, ::-1]])
    else:
        floor, taken, shown = np.full(n, np.inf), listed, listed[np.isin(x, rows)]
        np.minimum.at(floor, x, values)
        floor[np.bincount(x, minlength=n) < TOP_PER_NODE] = 0
        values = values[np.isin(x, rows)]
    links = np.concatenate([work.edges, work.edges[:, ::-1]]) @ [n, 1]
    assert not np.isin(listed @ [n, 1], links).any(), "a link is listed"
    rivals = rivals[
        ~np.isin(rivals @ [n, 1], np.append(links, taken @ [n, 1])) & (rivals[:, 0] != rivals[:, 1])
    ]
    scores = score(np.concatenate([shown, rivals]))
    assert_same(values, scores[: len(shown)])
    assert (scores[len(shown) :] <= floor[rivals[:, 0]] * (1 + TOLERANCE)).all(), "a better pair is missing"


def assert_best_of_rows(ranking, work, score):
    """For a bipartite ranking that no peer can make: sampled lists must be the best of their whole rows."""
    (x, _, values), (sources, targets) = ranking, work.num_nodes
    for source in np.random.default_rng(0).integers(0, sources, SAMPLED_ROWS):
        others = np.setdiff1d(np.arange(targets), work.edges[work.edges[:, 0] == source, 1])
        scores = np.asarray(score(np.stack([np.full_like(others, source), others], axis=1)))
        assert_same(values[x == source], -np.sort(-scores[scores != 0])[:TOP_PER_NODE])


def assert_pmis(scores, work):
    """The pairs of sampled sources, against PMIS in dense NumPy."""
    import scipy.sparse

    b = scipy.sparse.csr_array((np.ones(len(work.edges)), tuple(work.edges.T)), shape=work.num_nodes)
    shared = (b @ b.T).toarray()
    np.fill_diagonal(shared, 0)
    pattern = (shared > 0).astype(np.float32)  # counts stay exact
    d, triangles = pattern.sum(1).astype(int), ((pattern @ pattern) * pattern).sum(1, dtype=float) / 2
    ordered_pairs = np.maximum(d * (d - 1), 1)
    clustering, (distinct, group) = (
        2 * triangles / ordered_pairs,
        np.unique(d.clip(min=1), return_inverse=True),
    )
    no_link = np.cumprod(1 - distinct[:, None] / (d.sum() / 2 - np.arange(d.max())), axis=1)[:, distinct - 1]
    bits = -np.log2(1 - no_link)
    degrees_around = pattern @ scipy.sparse.csr_array((np.ones(len(d)), (np.arange(len(d)), group)))
    told = (
        (degrees_around @ bits * degrees_around).sum(1) - degrees_around @ bits.diagonal()
    ) / ordered_pairs
    told += np.log2(np.where(clustering > 0, clustering, 1))
    for x in np.random.default_rng(0).integers(0, len(d), 5 * SAMPLED_ROWS):
        common = pattern[:, pattern[x] > 0].astype(float)
        count, energy, information = (common @ np.stack([d > 0, clustering, told], axis=1)[pattern[x] > 0]).T
        weights = (
            d[x] * d * np.where(count > 0, energy, 0.1) + information - bits[group[x], group] + shared[x]
        )
        mine = work.pairs[:, 0] == x
        assert_same(scores[mine], (weights * pattern[x] @ b)[work.pairs[mine, 1]])
