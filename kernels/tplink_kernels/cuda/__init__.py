"""The primitives for CUDA: Triton kernels and torch, with all data on the GPU.

No result depends on the order in which programs run. Every load is masked and every offset has 64 bits.
"""

from tplink_kernels.cuda.dense import column_dots, neighbour_sums, row_dots
from tplink_kernels.cuda.distances import distances
from tplink_kernels.cuda.elementwise import power, round_scores
from tplink_kernels.cuda.intersect import intersect, linked, links_among_common
from tplink_kernels.cuda.link_sums import link_sums
from tplink_kernels.cuda.select import select, select_block
from tplink_kernels.cuda.three_step_pairs import three_step_pairs
from tplink_kernels.cuda.three_step_rows import three_step_rows
from tplink_kernels.cuda.two_step_rows import two_step_rows

__all__ = [
    "column_dots",
    "distances",
    "intersect",
    "link_sums",
    "linked",
    "links_among_common",
    "neighbour_sums",
    "power",
    "round_scores",
    "row_dots",
    "select",
    "select_block",
    "three_step_pairs",
    "three_step_rows",
    "two_step_rows",
]
