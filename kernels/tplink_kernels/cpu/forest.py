"""The sum of a forest's trees for each row of a table.

The obvious method walks each tree from its root, with a mispredicted branch at every other step. Here every
split is applied to a whole block of rows. That is several times the comparisons, but in vector instructions.
"""

import numpy as np
import torch
from torch import Tensor

from tplink_kernels.arrays import Array, Forest
from tplink_kernels.cpu.lists import positions
from tplink_kernels.cpu.parallel import in_equal_parts
from tplink_kernels.cpu.runtime import host, kernel, unsigned

BLOCK_ROWS = 256


@kernel
def _forest_sums(forest: Forest[Array], table: Array, out: Array, block: Array, leaves: Array) -> None:
    """Add each row's sum to `out`. `block` [columns, BLOCK_ROWS] and `leaves` [BLOCK_ROWS] are scratch."""
    for first in range(0, len(table), BLOCK_ROWS):
        rows = positions(0, min(BLOCK_ROWS, len(table) - first))
        sums = out[first:]
        for column in positions(0, len(block)):
            for row in rows:
                block[column, row] = table[unsigned(first) + row, column]
        for tree in positions(0, len(forest.column)):
            for row in rows:
                leaves[row] = 0
            for split in positions(0, forest.column.shape[1]):
                values = block[forest.column[tree, split]]
                threshold = forest.threshold[tree, split]
                source = forest.source[tree, split]
                destination = forest.destination[tree, split]
                for row in rows:
                    leaf = leaves[row]
                    leaves[row] = destination if (leaf == source) & (values[row] > threshold) else leaf
            for row in rows:
                sums[row] += forest.leaf_value[tree, unsigned(leaves[row])]


def forest_sums(forest: Forest[Tensor], table: Tensor, workspace: int) -> Tensor:
    """Return the sum of the trees, in their order, for each row of a float32 table."""
    trees = host(forest)
    rows = host(table)
    out = np.zeros(len(rows))

    def task(part: slice) -> None:
        """Sum the trees for some of the rows."""
        block = np.empty((rows.shape[1], BLOCK_ROWS), np.float32)
        _forest_sums(trees, rows[part], out[part], block, np.empty(BLOCK_ROWS, np.int16))

    in_equal_parts(task, len(rows), trees.leaf_value.size // 16 + 1)
    return torch.from_numpy(out)
