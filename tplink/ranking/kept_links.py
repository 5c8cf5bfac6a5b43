"""Rankings that list the graph's own links beside the missing ones.

Scans and their bounds rely on links never being listed, and they stay that way. The links are scored as given
pairs instead, and merged into the lists that the scans found. The result is therefore exact for any index.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from torch import Tensor

from tplink.core import ops
from tplink.ranking.search import ENTRY_BYTES
from tplink.ranking.top_k import TopK
from tplink.runtime.progress import parts
from tplink_kernels.arrays import Csr, Entries
from tplink_kernels.ragged import degrees, links_of, slices


class KeptLinks(NamedTuple):
    """The request to list links too. Only the `excluded` pairs are then never listed."""

    excluded: Csr[Tensor]

    def top_k_like(self, top_k: TopK) -> TopK:
        """Return an empty top-k for the same lists, which accepts links."""
        accepting = top_k.emptied()
        accepting.known = self.excluded
        accepting.row_mask = top_k.row_mask
        return accepting

    def merged(self, top_k: TopK, score: Callable[[Tensor, Tensor], Tensor], workspace: int) -> Entries:
        """Return the best of the links and of the missing links that `top_k` holds."""
        both = self.top_k_like(top_k)
        both.set_best(top_k.best)
        for x, y in _links_to_list(both, workspace):
            if len(x):
                both.add(Entries(x, y, score(x, y)))
        both.settle()
        return both.best


def _links_to_list(top_k: TopK, workspace: int) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield in batches the links that may enter the lists, each once for each list."""
    links = top_k.graph.csr
    all_rows = top_k.rows if top_k.row_mask is None else top_k.rows[top_k.row_mask[top_k.rows]]
    for batch in parts(list(slices(degrees(links, all_rows), workspace / ENTRY_BYTES)), "scoring links"):
        rows = all_rows[batch]
        row, position = links_of(links, rows)
        x, y = rows[row], links.neighbours[position].long()
        is_wanted = top_k.target[y] & ~ops.linked(top_k.known, x, y)
        if top_k.sources is None:  # a link between two targets is left to the row of its larger id
            is_wanted &= (x > y) | ~top_k.target[x]
        yield x[is_wanted], y[is_wanted]
