"""The arrays of a binary graph that hold its weights, times, events and node features.

link.NAME      a link attribute, [links]
event.FIELD    a field of `Events`, [events]
features.PART  the cells of a dense matrix, row after row; or the three arrays of a CSR matrix

The kernels check no bounds, so every length and position is checked as it is read.
"""

from typing import Any

import numpy as np
import torch

from tplink.core.events import Events
from tplink.core.topology import TIME, WEIGHT, Topology

Arrays = dict[str, np.ndarray]

CSR_PARTS = ["data", "indices", "indptr"]
VERSION_1_TIMES = "times"  # the only attribute that version 1 has


def _require(is_sound: Any, what: str) -> None:
    if not is_sound:
        raise ValueError(f"it is damaged, as its {what} do not fit the graph; convert the graph again")


def extra_arrays(topology: Topology, header: dict[str, Any]) -> Arrays:
    """Return the arrays for all that a graph has beside its links, and describe them in the header."""
    tensors = {f"link.{name}": values for name, values in topology.link_attributes.items()}
    if topology.events is not None:
        tensors |= {f"event.{field}": values for field, values in topology.events._asdict().items()}
    arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
    features = topology.node_features
    if features is None:
        return arrays
    header["feature_shape"] = [int(size) for size in features.shape]
    if isinstance(features, np.ndarray):
        return arrays | {"features.cells": features.ravel()}
    return arrays | {f"features.{part}": getattr(features, part) for part in CSR_PARTS}


def _group(arrays: Arrays, prefix: str) -> Arrays:
    """Return the arrays whose names start with a prefix and a dot, by the rest of their names."""
    return {name.partition(".")[2]: array for name, array in arrays.items() if name.startswith(f"{prefix}.")}


def _are_finite(values: np.ndarray) -> bool:
    return values.dtype == np.float64 and bool(np.isfinite(values).all())


def _are_weights(values: np.ndarray) -> bool:
    return _are_finite(values) and bool((values > 0).all())


def _link_attributes(arrays: Arrays, num_links: int) -> dict[str, torch.Tensor]:
    attributes = _group(arrays, "link")
    if VERSION_1_TIMES in arrays:
        attributes[TIME] = arrays[VERSION_1_TIMES]
    _require(all(len(values) == num_links for values in attributes.values()), "link attributes")
    _require(WEIGHT not in attributes or _are_weights(attributes[WEIGHT]), "weights")
    _require(TIME not in attributes or attributes[TIME].dtype == np.int64, "times")
    return {name: torch.from_numpy(values) for name, values in attributes.items()}


def _events(fields: Arrays, num_links: int) -> Events:
    _require(set(fields) == set(Events._fields) and len(set(map(len, fields.values()))) == 1, "events")
    link = fields["link"]
    _require(link.dtype == np.int64 and ((link >= 0) & (link < num_links)).all(), "events")
    _require(np.bincount(link, minlength=num_links).all(), "events")
    _require(_are_finite(fields["time"]) and _are_weights(fields["weight"]), "events")
    return Events(**{field: torch.from_numpy(values) for field, values in fields.items()})


def _node_features(parts: Arrays, shape: list[int], num_names: int) -> Any:
    from scipy.sparse import csr_array

    _require(len(shape) == 2 and shape[0] == num_names and shape[1] > 0, "node features")
    if "cells" in parts:
        _require(_are_finite(parts["cells"]), "node features")
        return parts["cells"].reshape(shape)
    _require(_are_finite(parts["data"]), "node features")
    matrix = csr_array(tuple(parts[part] for part in CSR_PARTS), shape=tuple(shape))
    matrix.check_format(full_check=True)
    return matrix


def restore_extras(topology: Topology, arrays: Arrays, header: dict[str, Any], num_names: int) -> None:
    """Give a topology what `extra_arrays` stored. Raise ValueError for anything that does not fit it."""
    topology.link_attributes = _link_attributes(arrays, topology.num_links)
    if fields := _group(arrays, "event"):
        topology.events = _events(fields, topology.num_links)
    if parts := _group(arrays, "features"):
        topology.node_features = _node_features(parts, header["feature_shape"], num_names)
