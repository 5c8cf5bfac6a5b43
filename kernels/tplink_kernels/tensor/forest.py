"""The sum of a forest's trees for each row of a table. All trees take their next split at once."""

import torch
from torch import Tensor

from tplink_kernels.arrays import Forest

BYTES_PER_CELL = 32  # for one row in one tree


def forest_sums(forest: Forest[Tensor], table: Tensor, workspace: int) -> Tensor:
    """Return the sum of the trees, in their order, for each row of a float32 table."""
    num_trees, num_splits = forest.column.shape
    sums = []
    for rows in table.split(max(workspace // (BYTES_PER_CELL * num_trees), 1)):
        columns = rows.T.contiguous()
        leaves = forest.source.new_zeros((num_trees, len(rows)))
        for split in range(num_splits):
            moves = columns.index_select(0, forest.column[:, split]) > forest.threshold[:, split, None]
            moves &= leaves == forest.source[:, split, None]
            leaves = torch.where(moves, forest.destination[:, split, None], leaves)
        # A running sum adds in one order, where that of `sum` would depend on the number of rows.
        sums.append(forest.leaf_value.gather(1, leaves.long()).cumsum_(0)[-1].clone())
    return torch.cat(sums)
