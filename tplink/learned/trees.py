"""Gradient-boosted trees. This is the one place that calls LightGBM, and each call runs on one thread.

LightGBM's own threads do more harm than good here. On macOS it brings a second copy of OpenMP, which crashes
beside torch's. Its training has thousands of tiny parallel regions, which stall when another job shares the
cores. And OpenMP's threads hang after a fork.

LightGBM trains and explains the trees. A primitive applies them, with the same result, on any device and
about ten times as fast.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tplink.core import ops
from tplink.errors import TplinkError
from tplink_kernels.arrays import Forest

ONE_THREAD = {"num_threads": 1, "verbosity": -1}


def import_lightgbm() -> Any:
    """Return the module, or explain how to install it."""
    try:
        import lightgbm
    except (ImportError, OSError) as error:
        raise TplinkError(
            f"stack needs LightGBM, which could not be loaded ({error}). Install it with"
            " `pip install lightgbm`. It also needs OpenMP: `brew install libomp` on macOS, or the package"
            " libgomp1 on Debian and Ubuntu. The index auto works without it"
        ) from error
    return lightgbm


def train_trees(table: np.ndarray, labels: np.ndarray, settings: dict[str, Any], count: int) -> str:
    """Fit `count` trees to a table [rows, signals], and return the model as text."""
    lightgbm = import_lightgbm()
    settings = {**settings, **ONE_THREAD}
    return lightgbm.train(settings, lightgbm.Dataset(table, labels, params=settings), count).model_to_string()


@lru_cache(maxsize=2)
def read_trees(model: str) -> "Trees":
    """Return a model from `train_trees`, ready to predict. Reading it takes longer than a small call."""
    return Trees(model)


def _as_forest(trees: list[dict[str, Any]]) -> Forest[Tensor]:
    """Lay out the trees of LightGBM's `dump_model` for the primitive."""
    shape = (len(trees), max(tree["num_leaves"] for tree in trees) - 1)
    column = np.zeros(shape, np.int64)
    threshold = np.zeros(shape)
    source = np.full(shape, -1, np.int16)
    destination = np.zeros(shape, np.int16)
    leaf_value = np.zeros((shape[0], shape[1] + 1))
    for number, tree in enumerate(trees):
        waiting = [(tree["tree_structure"], 0)]  # a node, and the leaf that its rows are in so far
        split = 0
        while waiting:
            node, leaf = waiting.pop()
            if "leaf_value" in node:
                leaf_value[number, leaf] = node["leaf_value"]
                continue
            column[number, split] = node["split_feature"]
            threshold[number, split] = node["threshold"]
            source[number, split] = leaf
            split += 1
            destination[number, split - 1] = split
            waiting += [(node["left_child"], leaf), (node["right_child"], split)]
    # A float32 exceeds a threshold exactly if it exceeds the largest float32 that does not.
    nearest = threshold.astype(np.float32)
    below = np.where(nearest > threshold, np.nextafter(nearest, np.float32(-np.inf)), nearest)
    return Forest(*map(torch.from_numpy, (column, below, source, destination, leaf_value)))


class Trees:
    """A model from `train_trees`, ready to predict."""

    def __init__(self, model: str) -> None:
        lightgbm = import_lightgbm()
        # Reading a model takes no thread count, and uses that of LightGBM's last call. So make such a call.
        lightgbm.Dataset(np.zeros((1, 1)), params=ONE_THREAD).construct()
        self.booster = lightgbm.Booster(model_str=model)
        self.forest = _as_forest(self.booster.dump_model()["tree_info"])

    def log_odds(self, table: Tensor, workspace: int) -> Tensor:
        """Return the sum of the trees for each row of a float32 table."""
        return ops.forest_sums(Forest(*(part.to(table.device) for part in self.forest)), table, workspace)

    def shapley_values(self, table: Tensor) -> Tensor:
        """Split each row's log odds among the table's columns. One more column holds the trees' mean."""
        values = self.booster.predict(table.cpu().numpy(), pred_contrib=True, **ONE_THREAD)
        return torch.from_numpy(values).to(table.device)
