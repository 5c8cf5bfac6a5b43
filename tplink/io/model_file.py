"""A model as a file: a zip of NumPy arrays, none of them pickled.

header         JSON: the format and its version, the requested index, the kind of graph, and any node names
fit            JSON: the index that does the work, and the facts that it learned, such as its trees
node_vectors   float64 [nodes, width], for an index that learns a vector for each node
link_sample    the smallest hashes of the links that it learned from
checksum       a digest of all the others
"""

import json
import os
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from tplink.distributed.checkpoint import Shard, checksum
from tplink.errors import TplinkError, quote
from tplink.indices import resolve_index
from tplink.runtime.devices import CPU
from tplink.runtime.memory import claim
from tplink.scoring.model import Model
from tplink.scoring.start import fit_as_arrays, fit_from_arrays

SUFFIX = ".tpmodel"
FORMAT = "tplink model"
VERSION = 1


def _require_storable(model: Model) -> None:
    """A file names its index, so that text must lead back to the same index."""
    index = model.fit.index
    try:
        again = resolve_index(str(index), model.kind, ranking=False)
    except TplinkError:
        again = None
    if type(again) is not type(index) or vars(again) != vars(index):
        raise TplinkError(
            f"cannot save a model of {index}: register its class with tp.register, as a dataclass whose"
            " fields are numbers or words"
        )
    for names in model.node_names:
        if odd := [name for name in names.tolist() if type(name) not in (int, str)]:
            raise TplinkError(f"only names that are text or integers can be saved, not {quote(odd[0])}")


def write_model(model: Model, stream: IO[bytes]) -> None:
    """Write a model to an open file."""
    _require_storable(model)
    header = {"format": FORMAT, "version": VERSION, "requested": model.requested, "kind": model.kind}
    text = json.dumps({**header, "node_names": [names.tolist() for names in model.node_names]})
    arrays: dict[str, Any] = {
        "header": np.frombuffer(text.encode(), np.uint8),
        "link_sample": model.link_sample,
    }
    arrays.update(fit_as_arrays(model.fit))
    np.savez(stream, **arrays, checksum=np.array(checksum(FORMAT, arrays)))


def _read_arrays(path: Path) -> Shard:
    with path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
        claim(CPU, None, sum(member.file_size for member in archive.zip.infolist()), f"reading {path}")
        return dict(archive)


def load_model(file: str | os.PathLike[str]) -> Model:
    """Read a model that `save` wrote.

    Args:
        file: The path of a .tpmodel file. If the model uses an index of your own, register that first.

    Returns:
        The model, which is accepted wherever an index is.
    """
    path = Path(os.path.expanduser(file))
    damaged = TplinkError(f"{path} is damaged, or is not a model from `tplink fit`; fit the model again")
    try:
        arrays = _read_arrays(path)
        header = json.loads(arrays["header"].tobytes())
        is_newer = header["format"] == FORMAT and header["version"] > VERSION
        is_whole = is_newer or arrays.pop("checksum").item() == checksum(FORMAT, arrays)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise TplinkError(f"cannot read {path}: {error.strerror}") from None
    except TplinkError:
        raise
    except Exception as error:  # a damaged zip file raises errors of many kinds
        raise damaged from error
    if is_newer:
        raise TplinkError(
            f"{path} has format version {header['version']}, but this tplink reads up to {VERSION};"
            " upgrade it"
        )
    if not is_whole:
        raise damaged
    try:
        fit = fit_from_arrays(arrays, header["kind"])
    except TplinkError as error:
        raise TplinkError(f"{path} needs an index that is not registered here: {error}") from None
    node_names = tuple(pd.Index(names) for names in header["node_names"])
    return Model(header["requested"], header["kind"], fit, node_names, arrays["link_sample"])
