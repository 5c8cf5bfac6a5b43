"""Commands and options. Nothing heavy is imported here, so that --help is instant."""

import argparse
import re
from pathlib import Path
from typing import NoReturn

from tplink import __version__
from tplink.cli.evaluation_options import add_comparison, add_evaluation
from tplink.cli.reading_options import add_graph
from tplink.errors import TplinkError

CONVERT = "Write the graph as a .tplink file, which loads without parsing, as GraphML, or as a table."
FIT = "Fit an index to the graph, and write the model to a .tpmodel file (-o), which -i then accepts."
NAMES = "names with commas between, or a file with one on each line"
EXAMPLES = """examples:
  tplink predict example:lesmis
  tplink predict ppi.tsv -i stack --details --report candidates.html
  tplink recommend ppi.tsv.gz -i ra --top 5 -o best.csv
  tplink score ppi.tsv pairs.tsv -i cn,ra,pic:beta=0.4
  tplink evaluate ppi.tsv --plot indices.png
"""


class Parser(argparse.ArgumentParser):
    """An argument parser that raises TplinkError instead of exiting."""

    def error(self, message: str) -> NoReturn:
        if re.match("the following arguments are required: (GRAPH|PAIRS|X|Y)", message):
            message += " (--weight, --time and --node-features take the next word, so put them last)"
        raise TplinkError(f"{message}; see {self.prog} --help")


def _add_ranking(command: argparse.ArgumentParser, top: int) -> None:
    """Add the options of `predict` and `recommend`. `top` is the default length of a list."""
    index = (
        "how to score pairs: stack learns a blend from the graph, and is slow but usually the most accurate;"
        " auto picks the best formula for the graph; or name a formula from `tplink indices`, or a .tpmodel"
        " file (default: pic:beta=0.4, or plp if bipartite)"
    )
    command.add_argument("-i", "--index", help=index)
    command.add_argument("--top", type=int, default=top, metavar="N", help="how many (default: %(default)s)")
    command.add_argument("--candidates", metavar="NAMES", help=f"only these nodes as targets: {NAMES}")
    command.add_argument("--exclude", metavar="FILE", help="a file of pairs that are never listed")
    command.add_argument("--fill", action="store_true", help="complete short lists by degree, with score 0")
    command.add_argument("--keep-links", action="store_true", help="rank the graph's own links too")
    details = "add each pair's rank, degrees and main shared neighbours or paths, and any row below --where"
    command.add_argument("--details", action="store_true", help=details)
    report = "also write a .html page: how far to trust the index, and the first 2,000 pairs with pictures"
    command.add_argument("--report", type=Path, metavar="FILE", help=report)


def _add_side(command: argparse.ArgumentParser) -> None:
    """Add the option of `similar` and `project` that picks a side."""
    command.add_argument(
        "--side",
        choices=["source", "target"],
        default="target",
        help="the first or the second column; if directed, links out or links in (default: target)",
    )


def _add_running(command: argparse.ArgumentParser) -> None:
    """Add the options for where the result goes and what the command may use."""
    running = command.add_argument_group("running")
    running.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="write .tsv, .csv, .jsonl (each also with .gz), .parquet or .xlsx; or .graphml for a ranking",
    )
    running.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N (default: auto)")
    running.add_argument("--threads", type=int, metavar="N", help="CPU threads (default: one for each core)")
    running.add_argument(
        "--memory", metavar="SIZE", help="peak memory on the device, such as 4G (default: what is free)"
    )
    running.add_argument("-q", "--quiet", action="store_true", help="no notes or progress")


def _task(text: str) -> tuple[int, int]:
    """Parse the I/N of --task."""
    number, _, count = text.partition("/")
    if not (number.isdecimal() and count.isdecimal() and int(number) < int(count)):
        raise argparse.ArgumentTypeError(f"must be I/N with I from 0 to N - 1, not {text!r}")
    return int(number), int(count)


def _add_sharing(command: argparse.ArgumentParser) -> None:
    """Add the options that divide a job among processes."""
    sharing = command.add_argument_group("batch jobs (under torchrun or srun, the ranks share the work)")
    sharing.add_argument(
        "--task", type=_task, metavar="I/N", help="do share I (from 0) of N; the last to finish writes -o"
    )
    sharing.add_argument(
        "--shards",
        type=int,
        default=1,
        metavar="N",
        help="cut the work into at least N parts (default: by its size)",
    )


def build_parser() -> Parser:
    """Return the parser of all commands."""
    parser = Parser(
        prog="tplink",
        description="Predict the missing links of a graph, and show the evidence for them.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"tplink {__version__}")
    parser.set_defaults(index=None, task=None, shards=1)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        """Add a command that lists what `summary` describes."""
        return commands.add_parser(name, help=summary, description=f"List {summary}.")

    predict = add("predict", "the most likely missing links of the graph")
    add_graph(predict)
    _add_ranking(predict, top=100)
    predict.add_argument("--per-node", type=int, metavar="N", help="list no node in more than N pairs")

    recommend = add("recommend", "the most likely missing links of each node")
    add_graph(recommend)
    _add_ranking(recommend, top=10)
    recommend.add_argument("--nodes", metavar="NAMES", help=f"only for these nodes: {NAMES}")
    new = "pairs that give the links of nodes that the graph lacks; they get lists without joining it"
    recommend.add_argument("--new", metavar="FILE", help=new)
    recommend.add_argument(
        "--unknown",
        choices=["skip", "isolated", "error"],
        default="skip",
        help="what to do with a name in --nodes that the graph lacks; with --fill, an isolated one gets the"
        " most popular targets (default: skip)",
    )
    recommend.add_argument(
        "--by",
        choices=["source", "target"],
        default="source",
        help="which side of a bipartite graph gets lists",
    )

    similar = add("similar", "the most similar nodes of each node, within its own side")
    add_graph(similar)
    _add_side(similar)
    similar.add_argument("-i", "--index", help="such as cn, ra, aa or jaccard (default: salton, the cosine)")
    similar.add_argument("--top", type=int, default=10, metavar="N", help="how many (default: %(default)s)")
    similar.add_argument("--nodes", metavar="NAMES", help=f"only for these nodes: {NAMES}")
    similar.add_argument("--candidates", metavar="NAMES", help=f"list only these nodes: {NAMES}")

    project = add("project", "the pairs of one side that share neighbours, as a weighted graph")
    add_graph(project)
    _add_side(project)

    patterns = add("patterns", "the pattern weights of PMIS, in a bipartite graph")
    add_graph(patterns)
    patterns.add_argument(
        "--side", choices=["source", "target"], default="source", help="the side to project on"
    )
    patterns.add_argument(
        "--scale", choices=["none", "minmax"], default="none", help="minmax maps each term to [0, 1]"
    )

    indices = add("indices", "the indices and their parameters")
    kinds = indices.add_mutually_exclusive_group()
    kinds.add_argument("--bipartite", action="store_true", help="only those for bipartite graphs")
    kinds.add_argument("--directed", action="store_true", help="only those for directed graphs")

    score = add("score", "the scores of given pairs")
    add_graph(score)
    score.add_argument("pairs", metavar="PAIRS", help="a file with two names on each line")
    score.add_argument(
        "-i",
        "--index",
        action="append",
        help="one or more, with commas between (default: pic, or plp if bipartite)",
    )

    score.add_argument(
        "--pair-columns", metavar="A,B", type=lambda text: text.split(","), help="as --columns, for PAIRS"
    )
    unknown = "what a name in PAIRS that the graph lacks is (default: error)"
    score.add_argument("--unknown", choices=["error", "isolated"], default="error", help=unknown)
    training = "score each pair that is a link without itself, as features for a model"
    score.add_argument("--for-training", action="store_true", help=training)

    evaluate = add("evaluate", "how well indices find links that are held out")
    add_graph(evaluate)
    add_evaluation(evaluate, "a set that suits the graph")
    add_comparison(evaluate)

    sweep = add("sweep", "an evaluation for each value of a parameter")
    add_graph(sweep)
    over = "such as beta=0:2:0.1 (from, to, step), side=source,target or probe=0.1:0.6:0.1"
    sweep.add_argument("--over", required=True, metavar="NAME=VALUES", help=over)
    add_evaluation(sweep, "pic, or plp if bipartite; over probe, a set that suits the graph")

    explain = add("explain", "the paths that make up the score of one pair")
    add_graph(explain)
    explain.add_argument("x", metavar="X", help="a node; in a bipartite graph, a source")
    explain.add_argument("y", metavar="Y", help="another, or a target")
    explain.add_argument("-i", "--index", help="default, as in predict: pic:beta=0.4, or plp if bipartite")
    explain.add_argument(
        "--top", type=int, default=20, metavar="N", help="terms to list before the rest (default: 20)"
    )
    explain.add_argument("--each-signal", action="store_true", help="for stack: signals instead of topics")
    explain.add_argument("--plot", type=Path, metavar="FILE", help="also draw a .png, .svg or .pdf")

    add_graph(add("stats", "the statistics of the graph"))

    fit = commands.add_parser("fit", help="a fitted model as a file, to use again with -i", description=FIT)
    add_graph(fit)
    fit.add_argument("-i", "--index", help="such as stack, auto or nmf (default: that of predict)")

    convert = commands.add_parser("convert", help="a graph as a file that loads at once", description=CONVERT)
    add_graph(convert)
    convert.add_argument("file", nargs="?", type=Path, metavar="FILE", help="where to write it, as with -o")

    for command in commands.choices.values():
        _add_running(command)
    for shared in (predict, recommend, similar, score, evaluate, sweep):
        _add_sharing(shared)
    return parser
