"""Whether two tools gave the same answer."""

import numpy as np

from benchmarks.workload import TOP_OVERALL, TOP_PER_NODE

TOLERANCE = 1e-6
HUBS, SAMPLED_ROWS = 300, 20


def assert_same(got, expected):
    """Scores must agree; in rankings, tools may break ties their own way."""
    if isinstance(expected, tuple):
        got, expected = got[2], expected[2]
    np.testing.assert_allclose(np.asarray(got), np.asarray(expected), rtol=TOLERANCE)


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
