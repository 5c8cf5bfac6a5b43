"""Predict the missing links of a graph from its shape alone."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tplink.errors import TplinkError

if TYPE_CHECKING:
    from tplink import metrics
    from tplink.evaluation.api import evaluate
    from tplink.evaluation.curves import curves
    from tplink.evaluation.features import features
    from tplink.evaluation.splits import split
    from tplink.evaluation.stats import stats
    from tplink.evaluation.sweep import sweep
    from tplink.explanation.api import explain
    from tplink.graph.graph import Graph
    from tplink.graph.projection import project
    from tplink.indices import Index, Pairs, register
    from tplink.io.load import load
    from tplink.io.model_file import load_model
    from tplink.io.write import save
    from tplink.plots.api import plot
    from tplink.plots.latex import latex
    from tplink.ranking.api import predict, recommend
    from tplink.ranking.similar import similar
    from tplink.reports.api import report
    from tplink.scoring.api import score
    from tplink.scoring.model import Model, fit
    from tplink.scoring.patterns import pattern_weights

__version__ = "0.2.0"
__all__ = [
    "Graph",
    "Index",
    "Model",
    "Pairs",
    "TplinkError",
    "curves",
    "evaluate",
    "explain",
    "features",
    "fit",
    "latex",
    "load",
    "load_model",
    "metrics",
    "pattern_weights",
    "plot",
    "predict",
    "project",
    "recommend",
    "register",
    "report",
    "save",
    "score",
    "similar",
    "split",
    "stats",
    "sweep",
]

# Imported on first use, so that `tplink --help` does not wait for torch.
_HOMES = {
    "Graph": "graph.graph",
    "Index": "indices",
    "Model": "scoring.model",
    "Pairs": "indices",
    "curves": "evaluation.curves",
    "evaluate": "evaluation.api",
    "explain": "explanation.api",
    "features": "evaluation.features",
    "fit": "scoring.model",
    "latex": "plots.latex",
    "load": "io.load",
    "load_model": "io.model_file",
    "pattern_weights": "scoring.patterns",
    "plot": "plots.api",
    "predict": "ranking.api",
    "project": "graph.projection",
    "recommend": "ranking.api",
    "register": "indices",
    "report": "reports.api",
    "save": "io.write",
    "score": "scoring.api",
    "similar": "ranking.similar",
    "split": "evaluation.splits",
    "stats": "evaluation.stats",
    "sweep": "evaluation.sweep",
}


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return import_module("tplink.metrics")
    if name not in _HOMES:
        raise AttributeError(f"module 'tplink' has no attribute {name!r}")
    import_module("tplink.learned")  # registers `auto` and `stack`, which lower layers cannot import
    globals()[name] = getattr(import_module(f"tplink.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
