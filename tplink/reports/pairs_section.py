"""The table of a report: a row for each pair, which opens to show the pair's evidence."""

from typing import Any
from xml.etree.ElementTree import Element

import pandas as pd

from tplink.errors import counted
from tplink.graph.graph import Graph
from tplink.ranking.details import Evidence, shortened
from tplink.reports.markup import tag
from tplink.reports.picture import picture

LONGEST_NAME = 200  # characters that a page shows
# For each column that a page may have: its title, what it means, and its classes. A phone hides the `wide`.
COLUMNS = {
    "rank": ("Rank", "The place in the list", "number"),
    "source": ("Source", "One end of the pair", "name"),
    "target": ("Target", "The other end", "name"),
    "score": ("Score", "Higher is more likely to be a link", "number"),
    "source_degree": ("Source links", "The known links of the source", "number wide"),
    "target_degree": ("Target links", "The known links of the target", "number wide"),
    "shared_neighbours": ("Shared neighbours", "The nodes that are linked to both", "number wide"),
    "paths": ("Paths", "The paths of three links between the two", "number wide"),
    "via": ("Mainly via", "The nodes on the main paths between the two", "via wide"),
    "left_out": (
        "In the file, left out",
        "The values of the pair's row that did not meet the cut",
        "cut wide",
    ),
}


def _cell(column: str, value: Any, row: Any) -> Element:
    """Make one cell. A number keeps its full value for sorting, and the rank is the button that opens."""
    classes = COLUMNS[column][2]
    if column == "rank":
        mark = tag("span", class_="mark", title=row.left_out) if getattr(row, "left_out", "") else None
        button = tag("button", f"{value:,}", aria_expanded="false", title="Show the evidence")
        return tag("td", button, mark, class_=classes, data_value=value)
    if "number" not in classes:
        return tag("td", tag("span", value) if value else None, class_=classes)
    text = f"{value:,.0f}" if float(value).is_integer() or abs(value) >= 1000 else f"{value:#.4g}"
    return tag("td", text, class_=classes, data_value=value)


def _paths_sentence(evidence: Evidence) -> str:
    """Say how many paths join a pair, and which of them the picture shows."""
    if not evidence.total:
        return "No short path joins them in this graph."
    if evidence.shape == "––":
        text = f"They have {counted(evidence.total, 'shared neighbour')}."
    else:
        text = f"They are joined by {counted(evidence.total, 'path')} of {len(evidence.shape)} links."
    if evidence.total > len(evidence.main):
        text += f" The picture shows {len(evidence.main)}, and prefers nodes with few other links."
    return text


def _with_each_node_in_one_column(evidence: Evidence) -> Evidence:
    """Drop the main paths that would show a node a second time, at another step."""
    step_of: dict[str, int] = {}
    main = []
    for path in evidence.main:
        if all(step_of.get(name, step) == step for step, name in enumerate(path)):
            step_of.update({name: step for step, name in enumerate(path)})
            main.append(path)
    return evidence._replace(main=main)


def _opened(row: Any, evidence: Evidence, graph: Graph, num_columns: int) -> Element:
    """Make the hidden row with the picture, and with the same facts in words."""
    directed = graph.directed
    if not graph.bipartite:  # there, a source and a target of one name are two nodes
        evidence = _with_each_node_in_one_column(evidence)
    out, into = (" outgoing", " incoming") if directed else ("", "")
    degrees = tag(
        "p",
        tag("b", row.source),
        f" has {counted(row.source_degree, 'known' + out + ' link')}, and ",
        tag("b", row.target),
        f" has {counted(row.target_degree, 'known' + into + ' link')}. {_paths_sentence(evidence)}",
    )
    cut = None
    if getattr(row, "left_out", ""):
        words = "The file already holds this pair, in a row that was left out: "
        cut = tag("p", words, tag("b", row.left_out), class_="caution")
    drawing = picture(row.source, row.target, evidence, directed, row.is_link)
    cell = tag("td", tag("div", drawing, tag("div", degrees, cut)), colspan=num_columns)
    return tag("tr", cell, class_="evidence", hidden="")


def _cut_notice(graph: Graph, pairs: pd.DataFrame) -> Element | None:
    """Say how many pairs the file holds below its cut, and offer to hide them."""
    if graph.origin is None or "left_out" not in pairs or not (count := int((pairs["left_out"] != "").sum())):
        return None
    return tag(
        "p",
        tag("span", class_="mark"),
        f" The file already holds {count:,} of these {counted(len(pairs), 'pair')},",
        " in rows that do not meet ",
        tag("code", " and ".join(graph.origin.conditions)),
        ". ",
        tag("label", tag("input", type="checkbox", id="hide-marked"), " Hide them"),
        class_="caution",
    )


def pairs_section(graph: Graph, pairs: pd.DataFrame, evidence: list[Evidence], num_rows: int) -> Element:
    """Make the section for the first pairs of a table that has `num_rows` rows."""
    pairs = pairs.assign(
        **{end: [shortened(str(name), LONGEST_NAME) for name in pairs[end]] for end in ("source", "target")}
    )
    shown = [column for column in COLUMNS if column in pairs]
    titles = [
        tag("th", tag("button", title, title=meaning), class_=classes, scope="col")
        for title, meaning, classes in map(COLUMNS.__getitem__, shown)
    ]
    rows = [
        tag(
            "tbody",
            tag("tr", *(_cell(column, getattr(row, column), row) for column in shown), class_="pair"),
            _opened(row, found, graph, len(shown)),
        )
        for row, found in zip(pairs.itertuples(), evidence)
    ]
    shortfall = f"This page holds only the first {len(pairs):,} of {num_rows:,} pairs."
    search = tag("input", type="search", id="search", placeholder="Search for a name", aria_label="Search")
    advice = (
        "A higher score means a more likely link. Open a row to see the known links around the pair, and"
        " click a title to sort."
    )
    return tag(
        "section",
        tag("h2", "Predictions"),
        tag("p", advice),
        tag("p", shortfall, class_="caution") if len(pairs) < num_rows else None,
        _cut_notice(graph, pairs),
        tag(
            "div", search, tag("span", counted(len(pairs), "pair"), id="count", role="status"), class_="tools"
        ),
        tag("table", tag("thead", tag("tr", *titles)), *rows, id="pairs"),
    )
