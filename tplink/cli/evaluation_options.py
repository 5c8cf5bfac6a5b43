"""The options of `evaluate` and `sweep`."""

import argparse
from pathlib import Path


def _number_or_text(text: str) -> int | str:
    """Parse an option that is a whole number or a word."""
    return int(text) if text.removeprefix("-").isdecimal() else text


def add_comparison(command: argparse.ArgumentParser) -> None:
    """Add the options that `evaluate` has and `sweep` lacks."""
    more = "further graphs, which are read and evaluated in the same way"
    command.add_argument("more_graphs", nargs="*", default=[], metavar="GRAPH", help=more)
    command.add_argument("--per-split", action="store_true", help="a row for each split, not their mean")
    curves = "also write the points of the ROC and precision-recall curves, in a format of -o"
    command.add_argument("--curves", type=Path, metavar="FILE", help=curves)


def add_evaluation(command: argparse.ArgumentParser, usual: str) -> None:
    """Add the options of `evaluate` and `sweep`. `usual` describes the default indices."""
    indices = (
        "indices, .tpmodel files, or files of source, target, score from another tool, with commas between;"
        f" each may start with LABEL= (default: {usual})"
    )
    command.add_argument("-i", "--index", action="append", help=indices)
    metrics = (
        "with commas between: auc, precision, precision@K, prediction_power, average_precision, mrr, hits@K;"
        " for each node, recall@K, ndcg@K, map@K, hit_rate@K, node_precision@K (default: auc,precision)"
    )
    command.add_argument("--metrics", metavar="LIST", help=metrics)
    fill = "judge each node's list as `recommend --fill` gives it"
    command.add_argument("--fill", action="store_true", help=fill)
    top = "the length for precision, or probe for the number of held-out links (default: 100)"
    command.add_argument("--top", type=_number_or_text, default=100, metavar="L", help=top)
    negatives = (
        "uniform (default), degree, a number to draw or, with --test, a file of pairs or a .npy [P, K, 2]"
    )
    command.add_argument("--negatives", type=_number_or_text, metavar="KIND", help=negatives)
    exact = "count AUC over all negatives, or sample them (default: by cost)"
    command.add_argument("--exact", action=argparse.BooleanOptionalAction, help=exact)
    command.add_argument("--plot", type=Path, metavar="FILE", help="also draw a .png, .svg or .pdf")
    differences = "add each index's difference from the best, with a paired 95%% interval"
    command.add_argument("--differences", action="store_true", help=differences)
    command.add_argument("--latex", type=Path, metavar="FILE", help="also write the table as LaTeX")
    command.add_argument("--digits", type=int, default=3, metavar="N", help="its decimals (default: 3)")
    command.set_defaults(more_graphs=[], curves=None)
    split = command.add_argument_group("holding links out")
    split.add_argument("--probe", type=float, metavar="SHARE", help="default: 0.1")
    methods = "last takes each source's latest link (default: time if the links have times, else random)"
    split.add_argument("--split", choices=["random", "connected", "time", "last"], help=methods)
    cutoff = "split by time at this number or date, such as 2024-06-01, instead of by --probe"
    split.add_argument("--cutoff", metavar="TIME", help=cutoff)
    cold = "whether to judge pairs with an end that has no training link (default: skip)"
    split.add_argument("--cold", choices=["skip", "keep"], default="skip", help=cold)
    split.add_argument("--repeats", type=int, metavar="N", help="default: 20, or 3 on a large graph")
    split.add_argument("--folds", type=int, metavar="K", help="cross-validate instead")
    split.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    split.add_argument(
        "--test", metavar="FILE", help="the test links of your own split; GRAPH is its training part"
    )
    split.add_argument("--valid", metavar="FILE", help="its validation links, to add to the training part")
