"""Count the launches, waits and bytes of the tensor back end while it runs on CPU tensors.

A torch operation moves its inputs and its outputs, a gather or a scatter only the elements that it touches,
and a radix sort its keys and their order once for each byte of the key. A kernel's launcher is counted as it
stands, and the kernel itself by the bytes that it reads and writes for each step. Its twin, which computes
the result, is not counted.
"""

import os
import weakref
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from unittest import mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves

from tplink_kernels.ragged import degrees
from tplink_kernels.tensor import table
from tplink_kernels.tensor.kernels import in_triton, triton_lists, triton_tables, twins

# These make the host wait, as it needs a value or the size of the result.
WAITING = {"_local_scalar_dense", "nonzero", "equal", "bincount", "masked_select", "isin"}
WAITING |= {"_unique2", "unique_consecutive"}
GATHERS = {"index", "index_select", "gather", "searchsorted", "embedding_bag", "_embedding_bag"}
SCATTERS = {"index_put_", "index_add_", "index_copy_", "index_fill_", "scatter_", "scatter_reduce_"}
SORTS = {"sort", "_unique2", "isin"}
FILLS = {"zeros_like", "ones_like", "full_like", "new_zeros", "new_ones", "new_full", "fill_", "zero_"}
FREE = {"empty", "empty_like", "new_empty", "empty_strided", "lift_fresh", "_unsafe_view"}
PROBES = 2  # of a hashed row, on average, when it is two thirds full
LIST_BYTES = 48  # that a kernel reads for each list: its start, row and values, and its row's slots


@dataclass
class Costs:
    batches: int = 0  # tables that were filled
    entries: int = 0  # distinct cells that they reached
    steps: int = 0
    launches: int = 0
    waits: int = 0
    bytes_moved: int = 0
    peak_bytes: int = 0  # of the tensors that the job made


def _tensors(*values):
    return [value for value in tree_leaves(values) if isinstance(value, torch.Tensor)]


def _stored_bytes(tensor):
    """An expanded tensor reads its few elements again and again, from the cache."""
    return min(tensor.nbytes, tensor.untyped_storage().nbytes())


def _bytes_moved(name, inputs, outputs):
    written = sum(tensor.nbytes for tensor in outputs)
    if name in FILLS or not inputs:
        return written
    others = sum(map(_stored_bytes, inputs[1:]))
    if name in GATHERS:
        return others + 2 * written
    if name in SCATTERS:
        touched = max(tensor.numel() for tensor in inputs[1:]) * inputs[0].element_size()
        return others + 2 * min(touched, inputs[0].nbytes + others)
    if name in SORTS:
        key = inputs[0].element_size()
        return sum(tensor.numel() for tensor in inputs) * key * 2 * (key + 8)
    return _stored_bytes(inputs[0]) + others + written


def _waits(name, inputs, options):
    has_mask = name in ("index", "index_put_") and any(tensor.dtype == torch.bool for tensor in inputs[1:])
    size_is_unknown = name == "repeat_interleave" and options.get("output_size") is None
    return name in WAITING or has_mask or size_is_unknown


class _Counter(TorchDispatchMode):
    def __init__(self, costs):
        super().__init__()
        self.costs, self.live_bytes = costs, 0

    def _release(self, size):
        self.live_bytes -= size

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        result = operation(*arguments, **(options or {}))
        name, inputs, outputs = operation.overloadpacket.__name__, _tensors(arguments), _tensors(result)
        if operation.is_view:
            return result
        old = {tensor.untyped_storage().data_ptr() for tensor in _tensors(arguments, options)}
        for storage in (tensor.untyped_storage() for tensor in outputs):
            if storage.data_ptr() not in old:
                self.live_bytes += storage.nbytes()
                weakref.finalize(storage, self._release, storage.nbytes())
        self.costs.peak_bytes = max(self.costs.peak_bytes, self.live_bytes)
        if name not in FREE:
            self.costs.launches += 1
            self.costs.waits += _waits(name, inputs, options or {})
            self.costs.bytes_moved += _bytes_moved(name, inputs, outputs)
        return result


def _kernel_work(name, arguments):
    """Return the steps and the bytes of one call of a kernel."""
    if name in ("locate", "intersect"):
        graph, nodes, others = arguments[:3]
        searched = nodes if name == "locate" else others
        steps = torch.ones_like(nodes) if name == "locate" else degrees(graph, nodes)
        halvings = degrees(graph, searched).double().add(1).log2().ceil()
        return int(steps.sum()), int((steps * 4 * (halvings + 2)).sum()) + LIST_BYTES * len(nodes)
    layout, lists = arguments[:2]
    steps = int(lists.length.sum())
    probes = PROBES * int(lists.length[layout.is_hashed[lists.row]].sum())
    step_bytes = 4 + {"insert": 0, "find": 8, "gather": 8}.get(name, 0)
    if name == "spread":  # an atomic both reads and writes
        step_bytes += 16 * len(arguments[2]) + 8 * (arguments[5] is not None)
    probe_bytes = 8 if name == "insert" else 4
    return steps, steps * step_bytes + probes * probe_bytes + LIST_BYTES * len(lists.row)


def _counted_kernel(name, costs):
    twin, launcher = getattr(twins, name), getattr(in_triton, name)

    def run(*arguments):
        out = launcher(*arguments)
        with _disable_current_modes():
            steps, moved = _kernel_work(name, arguments)
            costs.bytes_moved += moved
            is_sum = name == "spread" and len(arguments[3])
            if is_sum:
                costs.steps += steps
                costs.entries -= int(arguments[3][0].count_nonzero())
            result = twin(*arguments)
            if is_sum:
                costs.entries += int(arguments[3][0].count_nonzero())
            return result if result is None else out.copy_(result)

    return run


@contextmanager
def counting(workspace):
    """Run the tensor back end with batches of `workspace` bytes, and give the Costs that it adds up."""
    costs, make_table = Costs(), table.Table.__init__

    def count_launch(kernel, items, *arguments, **constants):
        costs.launches += items > 0

    def count_table(*arguments):
        costs.batches += 1
        make_table(*arguments)

    with ExitStack() as stack:
        for patch in [
            mock.patch.dict(os.environ, TPLINK_KERNELS="torch"),
            mock.patch("tplink.runtime.memory.CPU_WORKSPACE", workspace),
            # A GPU takes far less than the time after which a batch is cut short.
            mock.patch("tplink.ranking.row_queue.BATCH_SECONDS", float("inf")),
            mock.patch("tplink.ranking.search.FINISH_EVERY_SECONDS", float("inf")),
            mock.patch.object(table.Table, "__init__", count_table),
            *(mock.patch.object(module, "launch", count_launch) for module in (triton_lists, triton_tables)),
            *(mock.patch.object(twins, name, _counted_kernel(name, costs)) for name in in_triton.__all__),
            _Counter(costs),
        ]:
            stack.enter_context(patch)
        yield costs
