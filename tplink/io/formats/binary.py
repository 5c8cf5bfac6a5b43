"""tplink's own format: a graph as its arrays, which load without any parsing.

8 bytes    MAGIC
4 + 4 + 4  the version, the CRC-32 of all that follows these numbers, and the length of the header
header     JSON: each array's type and length, and what else the graph holds
arrays     little-endian, each from a multiple of 64 bytes

Version 2 added directions, and the arrays of `binary_extras`.
"""

import json
import struct
import zlib
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from tplink.core.topology import Topology
from tplink.errors import TplinkError, quote
from tplink.graph.graph import Graph
from tplink.graph.names import Names
from tplink.io.formats.binary_extras import extra_arrays, restore_extras
from tplink.io.source import CHUNK_BYTES, Source
from tplink.io.unpacking import reading
from tplink_kernels.arrays import Csr

SUFFIX = ".tplink"
MAGIC = b"\x89TPLINK\n"
VERSION = 2
START = struct.Struct("<8sIII")
ALIGNMENT = 64


def _name_arrays(names: pd.Index, side: int, header: dict[str, Any]) -> dict[str, np.ndarray]:
    """Return the arrays that hold one side's names. Names of mixed kinds go into the header instead."""
    if names.dtype == np.int64:
        return {f"numbers{side}": names.to_numpy()}
    if names.inferred_type == "string":
        _, starts, text = pa.chunked_array([pa.array(names, pa.large_string())]).combine_chunks().buffers()
        return {
            f"starts{side}": np.frombuffer(starts, "<i8")[: len(names) + 1],
            f"text{side}": np.frombuffer(text, "u1"),
        }
    if odd := [name for name in names.tolist() if type(name) not in (int, str)]:
        raise TplinkError(f"only names that are text or integers can be saved, not {quote(odd[0])}")
    header[f"names{side}"] = names.tolist()
    return {}


def write_graph(graph: Graph, stream: IO[bytes]) -> None:
    topology = graph.topology
    header: dict[str, Any] = {
        "sources": topology.num_sources,
        "directed": graph.directed,
        "titles": graph.titles,
    }
    tensors = {**topology.csr._asdict(), "name_rank": topology.name_rank}
    arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
    arrays.update(extra_arrays(topology, header))
    for side, names in enumerate(graph.names_of_each_side):
        arrays.update(_name_arrays(names.index, side, header))
    header["arrays"] = [(name, array.dtype.str, len(array)) for name, array in arrays.items()]
    text = json.dumps(header).encode()
    parts: list[Any] = [text, bytes(-(START.size + len(text)) % ALIGNMENT)]
    for array in arrays.values():
        parts += [np.ascontiguousarray(array).data, bytes(-array.nbytes % ALIGNMENT)]
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    stream.writelines([START.pack(MAGIC, VERSION, checksum, len(text)), *parts])


def _names(header: dict[str, Any], arrays: dict[str, np.ndarray], side: int) -> pd.Index:
    if f"numbers{side}" in arrays:
        return pd.Index(arrays[f"numbers{side}"])
    if f"names{side}" in header:
        return pd.Index(header[f"names{side}"], dtype=object)
    starts, text = arrays[f"starts{side}"], arrays[f"text{side}"]
    names = pa.LargeStringArray.from_buffers(len(starts) - 1, pa.py_buffer(starts), pa.py_buffer(text))
    names.validate(full=True)
    return pd.Index(names.to_pandas())


def _is_sound(starts: np.ndarray, neighbours: np.ndarray, name_rank: np.ndarray) -> bool:
    """Return whether every offset and id is in range, since the kernels do not check their bounds."""
    if (starts.dtype, neighbours.dtype, name_rank.dtype) != (np.int64, np.int32, np.int64):
        return False
    degree = np.diff(starts)
    num_nodes = len(name_rank)
    has_valid_ids = neighbours.view(np.uint32).max(initial=0) < num_nodes
    is_permutation = (np.bincount(name_rank, minlength=num_nodes) == 1).all()
    degrees_fall = len(degree) == num_nodes and degree[-1] >= 0 and (degree[1:] <= degree[:-1]).all()
    return bool(
        has_valid_ids and is_permutation and degrees_fall and starts[0] == 0 and starts[-1] == len(neighbours)
    )


def _names_fit(names: list[Names], header: dict[str, Any], num_nodes: int) -> bool:
    """Return whether there is a name for each node. A directed graph has each name on both sides."""
    sizes = [len(side.index) for side in names]
    if header.get("directed"):
        sizes *= 2
    return sum(sizes) == num_nodes and header["sources"] == (sizes[0] if len(sizes) == 2 else None)


def _checksum(data: memoryview) -> int:
    checksum = 0
    for offset in range(0, len(data), CHUNK_BYTES):  # in parts, so that Ctrl-C is heard
        checksum = zlib.crc32(data[offset : offset + CHUNK_BYTES], checksum)
    return checksum


def read_graph(source: Source) -> Graph:
    """Read a copy of the file. A memory map would change the graph whenever the file is written over."""
    label = source.label
    damaged = TplinkError(f"{label} is damaged, or is not from `tplink convert`; convert the graph again")
    if source.path:
        source.claim(source.path.stat().st_size)
    data = memoryview(source.read_whole(1))
    if len(data) < START.size:
        raise damaged
    magic, version, checksum, header_length = START.unpack_from(data)
    if magic == MAGIC and version > VERSION:
        raise TplinkError(
            f"{label} has format version {version}, but this tplink reads up to {VERSION}; upgrade it"
        )
    if magic != MAGIC or version < 1 or checksum != _checksum(data[START.size :]):
        raise damaged
    with reading(label, (ValueError, LookupError, TypeError)):
        offset = START.size + header_length
        header = json.loads(data[START.size : offset].tobytes())
        arrays = {}
        for name, kind, count in header["arrays"]:
            offset += -offset % ALIGNMENT
            arrays[name] = np.frombuffer(data, kind, count, offset)
            offset += arrays[name].nbytes
        structure = [arrays[name] for name in ("starts", "neighbours", "name_rank")]
        if not _is_sound(*structure):
            raise damaged
        starts, neighbours, name_rank = map(torch.from_numpy, structure)
        directed = bool(header.get("directed"))
        num_sides = 1 if header["sources"] is None or directed else 2
        names = [Names(_names(header, arrays, side), starts.device) for side in range(num_sides)]
        # The checksum does not cover the version, but only version 1 has no word on directions.
        if not _names_fit(names, header, len(name_rank)) or ("directed" in header) != (version > 1):
            raise damaged
        topology = Topology(Csr(starts, neighbours), name_rank, header["sources"], directed)
        restore_extras(topology, arrays, header, sum(len(side.index) for side in names))
    topology.prepare_weights()
    return Graph.of_parts((names[0], names[-1]), topology, header["titles"])
