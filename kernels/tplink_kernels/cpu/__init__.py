"""The primitives for the CPU: Numba kernels that release the GIL, on a pool of threads."""

from tplink_kernels.cpu.dense import column_dots, neighbour_sums, row_dots
from tplink_kernels.cpu.distances import distances
from tplink_kernels.cpu.elementwise import power, round_scores
from tplink_kernels.cpu.intersect import intersect, linked, links_among_common
from tplink_kernels.cpu.link_sums import link_sums
from tplink_kernels.cpu.select import select, select_block
from tplink_kernels.cpu.three_step_pairs import three_step_pairs
from tplink_kernels.cpu.three_step_rows import three_step_rows
from tplink_kernels.cpu.two_step_rows import two_step_rows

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
