"""The primitives for the CPU: Numba kernels that release the GIL and run on a pool of threads.

Kernels allocate nothing, so callers pass in scratch arrays. A range is given as `first` and `end`, and
excludes its end. Some primitives take a `workspace` only because the tensor back end needs one.

Inner loops often add a comparison to a counter instead of testing it with `if`. Such a loop writes every
candidate to the next free slot and advances only past those that it keeps, because a branch that depends on
the data would often be mispredicted. Its list therefore needs one spare slot.
"""

from tplink_kernels.cpu.dense import column_dots, neighbour_sums, row_dots, scaled_sums
from tplink_kernels.cpu.distances import distances
from tplink_kernels.cpu.elementwise import power, round_scores
from tplink_kernels.cpu.forest import forest_sums
from tplink_kernels.cpu.intersect import intersect, linked, links_among_common
from tplink_kernels.cpu.link_sums import link_sums
from tplink_kernels.cpu.parallel import each
from tplink_kernels.cpu.select import select, select_block
from tplink_kernels.cpu.three_step_pairs import three_step_pairs
from tplink_kernels.cpu.three_step_rows import three_step_rows
from tplink_kernels.cpu.two_step_rows import two_step_rows
from tplink_kernels.cpu.weighted_three_step_pairs import weighted_three_step_pairs
from tplink_kernels.cpu.weighted_three_step_rows import weighted_three_step_rows
from tplink_kernels.cpu.weighted_two_steps import weighted_intersect, weighted_two_step_rows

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
