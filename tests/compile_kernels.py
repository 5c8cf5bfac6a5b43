"""Compile every launch of the main jobs for an H100, and print each one's types, registers and stack as JSON.

Triton's own JIT binds and specialises the arguments, as at a real launch; only the driver is a stand-in. This
is a process of its own because Triton chooses between interpreter and compiler when it is imported.
"""

import json
import os
import re
import subprocess
import tempfile

import torch
import triton
from triton.backends.compiler import GPUTarget

import tplink as tp
from graphs import WORKED
from tplink_kernels.tensor.kernels import check, in_triton, triton_lists, triton_tables, twins
from tplink_kernels.tensor.kernels.triton_launch import WARPS

compiled = {}


class Driver:
    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0

    def get_current_target(self):
        return GPUTarget("cuda", 90, 32)


def compile_only(kernel, items, per_program, *arguments, **constants):
    # The alignment of a tensor is part of a kernel's specialisation, and a fresh copy always has the same.
    arguments = [value.clone() if isinstance(value, torch.Tensor) else value for value in arguments]
    binary = kernel.warmup(*arguments, grid=(1,), num_warps=WARPS, **constants)
    compiled[binary.hash] = kernel, binary


def compiling(name):
    """A kernel that compiles its launch, and takes its result from its twin."""
    twin, launcher = getattr(twins, name), getattr(in_triton, name)

    def run(*arguments):
        launcher(*arguments)
        return twin(*arguments)

    return run


def offset_types(code):
    """The types of all that is added to a pointer, but for constants such as the 1 of `starts + x + 1`."""
    constants = re.findall(r"(%\S+) = arith\.constant", code)
    offsets = re.findall(r"tt\.addptr \S+, (%\S+) : .*[ x](i\d+)>? loc", code)
    return sorted({kind for name, kind in offsets if name not in constants})


def describe(kernel, binary):
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(binary.asm["cubin"])
        file.flush()
        usage = subprocess.check_output(
            [triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name], text=True
        )
    registers, stack = re.search(r"REG:(\d+) STACK:(\d+)", usage).groups()
    return {
        "name": binary.name,
        "types": binary.src.signature,
        "integers_made_constant": [
            kernel.arg_names[path[0]]
            for path, value in binary.src.constants.items()
            if isinstance(value, int) and not kernel.params[path[0]].is_constexpr
        ],
        "offset_types": offset_types(binary.asm["ttir"]),
        "registers": int(registers),
        "stack": int(stack),
    }


triton.runtime.driver.set_active(Driver())
triton_lists.launch = triton_tables.launch = compile_only
for name in in_triton.__all__:
    setattr(twins, name, compiling(name))

os.environ["TPLINK_KERNELS"] = "torch"
check.first_disagreement(twins, torch.device("cpu"))
for bipartite, indices in [(False, ["cn", "ra", "car", "l3", "pic"]), (True, ["cra"])]:
    graph = tp.Graph(WORKED, bipartite=bipartite, device="cpu")
    for index in indices:
        tp.score(graph, [(0, 3)], index)
        tp.recommend(graph, index, 1)
graph = tp.Graph(WORKED, directed=True, device="cpu")
for index in ["ra", "pic"]:
    tp.score(graph, [(0, 3)], index)
    tp.recommend(graph, index, 1)
print(json.dumps([describe(*launch) for launch in compiled.values()]))
