"""The command `indices`, which lists the registered indices."""

from argparse import Namespace

import pandas as pd

from tplink.core.pair_space import BIPARTITE, DIRECTED, UNIPARTITE
from tplink.indices import INDICES
from tplink.indices.base import Index
from tplink.indices.fitting import Chooser
from tplink.indices.weighted import TwoStep, Weighted
from tplink.runtime.notes import log

COLUMNS = ["index", "graph", "parameters", "weights", "directed", "description"]


def _settings(parameters: dict[str, object]) -> str:
    return ":".join(f"{key}={value}" for key, value in parameters.items())


def _own_parameters(cls: type[Index], kind: str) -> dict[str, object]:
    """Return the parameters without those that many indices share, which one note describes."""
    shared = Weighted.parameters() if issubclass(cls, Weighted) else {}
    if issubclass(cls, TwoStep) and kind != DIRECTED:  # `paths` means something only there
        shared = TwoStep.parameters()
    return {key: value for key, value in cls.parameters().items() if key not in shared}


def _use_of_weights(cls: type[Index]) -> str:
    if issubclass(cls, Chooser):  # it tries other indices, with and without weights
        return "learned"
    return "yes" if issubclass(cls, Weighted) else "no"


def _has_directed_form(name: str, kind: str) -> bool:
    """Return whether the name means a form of the same index on a directed graph."""
    is_namesake = kind == BIPARTITE and name in INDICES[UNIPARTITE]  # as `cn`, which has another formula here
    return DIRECTED in INDICES[kind][name].kinds if is_namesake else name in INDICES[DIRECTED]


def _listed(args: Namespace) -> list[tuple[str, str]]:
    """Return the name and the kind of graph for each row."""
    if args.bipartite or args.directed:
        kind = BIPARTITE if args.bipartite else DIRECTED
        return [(name, kind) for name in INDICES[kind]]
    listed = [(name, kind) for kind in (UNIPARTITE, BIPARTITE) for name in INDICES[kind]]
    names = {name for name, _ in listed}
    return listed + [(name, DIRECTED) for name in INDICES[DIRECTED] if name not in names]


def list_indices(args: Namespace) -> pd.DataFrame:
    """List the indices with their parameters, and say which use weights and have a directed form."""
    rows = []
    for name, kind in _listed(args):
        cls = INDICES[kind][name]
        directed = "yes" if _has_directed_form(name, kind) else "no"
        rows.append(
            (name, kind, _settings(_own_parameters(cls, kind)), _use_of_weights(cls), directed, cls.__doc__)
        )
    log.info("an index with weights = yes also takes power (default 1) and halflife, as in ra:power=0.5")
    return pd.DataFrame(rows, columns=COLUMNS)
