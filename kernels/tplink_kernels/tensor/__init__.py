"""The primitives in torch, for any device. This is the back end of a GPU.

They are written once, over the few kernels of `kernels/`, which each come in Triton and in plain torch.
All data stays on the device, and no score depends on the order in which a GPU does its additions.
"""

from tplink_kernels.tensor.dense import column_dots, neighbour_sums, row_dots, scaled_sums
from tplink_kernels.tensor.distances import distances
from tplink_kernels.tensor.elementwise import each, power, round_scores
from tplink_kernels.tensor.forest import forest_sums
from tplink_kernels.tensor.intersect import intersect, linked, links_among_common
from tplink_kernels.tensor.link_sums import link_sums
from tplink_kernels.tensor.select import select, select_block
from tplink_kernels.tensor.three_step_pairs import three_step_pairs, weighted_three_step_pairs
from tplink_kernels.tensor.three_step_rows import three_step_rows, weighted_three_step_rows
from tplink_kernels.tensor.two_step_rows import two_step_rows
from tplink_kernels.tensor.weighted_two_steps import weighted_intersect, weighted_two_step_rows

__all__ = [
    "column_dots",
    "distances",
    "each",
    "forest_sums",
    "intersect",
    "link_sums",
    "linked",
    "links_among_common",
    "neighbour_sums",
    "power",
    "round_scores",
    "row_dots",
    "scaled_sums",
    "select",
    "select_block",
    "three_step_pairs",
    "three_step_rows",
    "two_step_rows",
    "weighted_intersect",
    "weighted_three_step_pairs",
    "weighted_three_step_rows",
    "weighted_two_step_rows",
]
