"""Compile recorded launches (JSON on standard input) for sm_90, and print each one's registers and stack.

It is a process of its own because Triton chooses between interpreter and compiler when it is imported.
"""

import json
import re
import subprocess
import sys
import tempfile
from importlib import import_module

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


def compile_launch(module, name, arguments, integer):
    kernel = getattr(import_module(module), name)
    constants = {key: value for key, value in arguments.items() if not isinstance(value, str)}
    signature = {key: "constexpr" if key in constants else arguments[key] for key in kernel.arg_names}
    for parameter in kernel.params:
        if signature[parameter.name] == "i32":
            assert parameter.do_not_specialize, (
                f"{name}: {parameter.name} would become a constant when it is 1"
            )
            signature[parameter.name] = integer
    binary = triton.compile(ASTSource(kernel, signature, constants), target=GPUTarget("cuda", 90, 32))
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(binary.asm["cubin"])
        file.flush()
        usage = subprocess.check_output(
            [triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name], text=True
        )
    registers, stack = re.search(r"REG:(\d+) STACK:(\d+)", usage).groups()
    return {"name": name, "registers": int(registers), "stack": int(stack)}


launches = json.load(sys.stdin)
print(json.dumps([compile_launch(*launch, integer) for launch in launches for integer in ("i32", "i64")]))
