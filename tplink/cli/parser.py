"""Commands and options. Nothing heavy is imported here, so that --help is instant."""

import argparse
from pathlib import Path
from typing import NoReturn

from tplink import __version__
from tplink.errors import TplinkError

EXAMPLES = """examples:
  tplink predict example:lesmis
  tplink recommend ppi.tsv.gz -i ra --top 5 -o best.csv
  tplink score ppi.tsv pairs.tsv -i cn,ra,pic:beta=0.4
"""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise TplinkError(f"{message}; see {self.prog} --help")


def _add_graph(command: argparse.ArgumentParser) -> None:
    where = (
        "an edge list, - for standard input, or example:lesmis, karate, southernwomen or scalefree:nodes=N"
    )
    command.add_argument("graph", metavar="GRAPH", help=where)
    command.add_argument("--bipartite", action="store_true", help="the two columns are two kinds of node")
    files = command.add_argument_group("reading GRAPH (worked out from the file unless given)")
    switch = argparse.BooleanOptionalAction
    files.add_argument(
        "--columns",
        metavar="A,B",
        type=lambda text: text.split(","),
        help="the two ends, by title or position",
    )
    files.add_argument("--sep", metavar="CHAR", help="the separator: one character, tab or space")
    files.add_argument("--header", action=switch, help="whether the first row names the columns")
    files.add_argument("--comments", action=switch, help="whether lines that start with # or %% are comments")
    files.add_argument("--encoding", metavar="NAME", default="utf-8", help="of all files (default: utf-8)")


def _add_ranking(command: argparse.ArgumentParser, top: int) -> None:
    index = "see `tplink indices` (default: pic:beta=0.4, or plp if bipartite)"
    command.add_argument("-i", "--index", help=index)
    command.add_argument("--top", type=int, default=top, metavar="N", help="how many (default: %(default)s)")
    command.add_argument("--candidates", metavar="FILE", help="only these nodes as targets, one on each line")
    command.add_argument("--exclude", metavar="FILE", help="pairs that are known already")
    command.add_argument("--fill", action="store_true", help="top short lists up by degree, with score 0")


def _add_running(command: argparse.ArgumentParser) -> None:
    running = command.add_argument_group("running")
    running.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="write .tsv or .csv, or either with .gz"
    )
    running.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N (default: auto)")
    running.add_argument("--threads", type=int, metavar="N", help="CPU threads (default: one for each core)")
    running.add_argument(
        "--memory", metavar="SIZE", help="peak memory on the device, such as 4G (default: what is free)"
    )
    running.add_argument("-q", "--quiet", action="store_true", help="no notes or progress")


def build_parser() -> Parser:
    parser = Parser(
        prog="tplink",
        description="Predict the missing links of a graph from its shape alone.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"tplink {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=f"List {summary}.")

    predict = add("predict", "the most likely missing links of the graph")
    _add_graph(predict)
    _add_ranking(predict, top=100)

    recommend = add("recommend", "the most likely missing links of each node")
    _add_graph(recommend)
    _add_ranking(recommend, top=10)
    recommend.add_argument("--nodes", metavar="FILE", help="only for these nodes, one on each line")

    recommend.add_argument(
        "--by",
        choices=["source", "target"],
        default="source",
        help="which side of a bipartite graph gets lists",
    )

    patterns = add("patterns", "the pattern weights of PMIS, in a bipartite graph")
    _add_graph(patterns)
    patterns.add_argument(
        "--side", choices=["source", "target"], default="source", help="the side to project on"
    )
    patterns.add_argument(
        "--scale", choices=["none", "minmax"], default="none", help="minmax maps each term to [0, 1]"
    )

    indices = add("indices", "the indices and their parameters")
    indices.add_argument("--bipartite", action="store_true", help="only those for bipartite graphs")

    score = add("score", "the scores of given pairs")
    _add_graph(score)
    score.add_argument("pairs", metavar="PAIRS", help="a file with two names on each line")
    score.add_argument(
        "-i",
        "--index",
        action="append",
        help="one or more, with commas between (default: pic, or plp if bipartite)",
    )

    for command in (predict, recommend, score, patterns, indices):
        _add_running(command)
    return parser
