"""The options that say which graph to read, and how."""

import argparse

FORMATS = (
    "edges, adjacency, matrix, sif, metis, dimacs, konect, movielens, mtx, pajek, gml, graphml, gexf, json,"
    " jsonl, parquet, numpy or matlab"
)


def _add_extras(command: argparse.ArgumentParser) -> None:
    """Add the options for what a graph can carry beside its links."""
    extras = command.add_argument_group("what GRAPH carries beside its links (used only if asked for)")
    directed = "whether each link runs from its first end to its second"
    extras.add_argument("--directed", action=argparse.BooleanOptionalAction, help=directed)
    weight = "the weights, by title or position; alone, the file's own, such as the values of a matrix"
    extras.add_argument("--weight", nargs="?", const=True, metavar="COLUMN", help=weight)
    extras.add_argument("--no-weight", dest="weight", action="store_const", const=False, help="ignore them")
    time = "the times of the links, named in the same way; evaluate then splits by time"
    extras.add_argument("--time", nargs="?", const=True, metavar="COLUMN", help=time)
    extras.add_argument("--no-time", dest="time", action="store_const", const=False, help="ignore them")
    features = (
        "a table whose first column names the nodes, or a matrix (.npy, .npz); twice for the two sides of a"
        " bipartite graph; alone, the features in GRAPH"
    )
    extras.add_argument(
        "--node-features", action="append", nargs="?", const=True, metavar="FILE", help=features
    )


def add_graph(command: argparse.ArgumentParser) -> None:
    """Add the argument GRAPH, and the options that say how to read it."""
    switch = argparse.BooleanOptionalAction
    where = "a file, - for standard input, or example:lesmis, karate, southernwomen or scalefree:nodes=N"
    command.add_argument("graph", metavar="GRAPH", help=where)
    kinds = "whether the two columns are two kinds of node (default: if the file says so, as by user,item)"
    command.add_argument("--bipartite", action=switch, help=kinds)
    more = "add the pairs in this file as links; new names become nodes; repeatable"
    command.add_argument("--with-edges", action="append", default=[], metavar="FILE", help=more)
    _add_extras(command)
    files = command.add_argument_group("reading GRAPH (worked out from the file unless given)")
    files.add_argument("--format", metavar="NAME", help=FORMATS)
    files.add_argument(
        "--columns",
        metavar="A,B",
        type=lambda text: text.split(","),
        help="the two ends, by title or position",
    )
    files.add_argument(
        "--where",
        action="append",
        default=[],
        metavar="TEST",
        help="keep rows, as in 'score>=700'; repeatable",
    )
    labels = "whether a 0/1 column headed label says which rows are links (default: it does)"
    files.add_argument("--labels", action=switch, default=True, help=labels)
    files.add_argument("--time-format", metavar="FORMAT", help="how dates are written, such as %%d/%%m/%%Y")
    parts = "a sheet of .xlsx, a variable of .mat, an array of .npz, or a file in an archive"
    files.add_argument("--part", metavar="NAME", help=parts)
    files.add_argument("--sep", metavar="CHAR", help="the separator: one character, ::, tab or space")
    files.add_argument("--header", action=switch, help="whether the first row names the columns")
    files.add_argument("--comments", action=switch, help="whether lines that start with # or %% are comments")
    files.add_argument("--encoding", metavar="NAME", default="utf-8", help="of all files (default: utf-8)")
