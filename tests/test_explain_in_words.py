"""The topics and meanings that explain `stack`, and the picture of an explanation."""

import copy
import math

import networkx as nx
import pytest

import tplink as tp
from graphs import WORKED
from test_cli import run  # noqa: F401
from test_learned_attributes import KINDS, quick, random_links, with_everything  # noqa: F401
from tplink.indices import registry
from tplink.learned import topics
from tplink.learned.meanings import meaning_of


def term_with(table, words):
    (term,) = table.term[table.term.str.contains(words)]
    return term


def test_stack_names_the_partners_and_counts_the_paths():
    graph = tp.load("example:lesmis")
    peer = nx.Graph(graph.to_pandas().values[:, :2].tolist())
    model = tp.fit(graph, "stack")
    baselines = []
    for x, y in [
        ("Cosette", "Fantine"),
        ("Fantine", "Cosette"),
        ("Javert", "Valjean"),
        ("Cosette", "Napoleon"),
    ]:
        table = tp.explain(graph, x, y, model)
        assert 1 / (1 + math.exp(-table.contribution.sum())) == pytest.approx(table.attrs["score"])
        shared = set(nx.common_neighbors(peer, x, y))
        term = term_with(table, "shared partner")
        assert term.startswith(f"{len(shared)} shared partners")
        named = term.replace(", such as ", ": ").partition(": ")[2].replace(",", "").split()
        assert set(named) <= shared and ("such as" in term) == (len(shared) > 10)
        assert [peer.degree[node] for node in named] == sorted(peer.degree[node] for node in shared)[:10]
        paths = [" – ".join(path) for path in nx.all_simple_paths(peer, x, y, 3) if len(path) == 4]
        term = term_with(table, "three steps")
        assert term.startswith(f"{len(paths)} path") and term.endswith(tuple(paths))
        assert term_with(table, " has ") == f"{x} has {peer.degree[x]} partners, and {y} has {peer.degree[y]}"
        baselines.append(table.set_index("term").contribution["baseline for any pair"])
    assert baselines == pytest.approx([baselines[0]] * 4)


@pytest.mark.parametrize("kind", KINDS)
def test_each_signal_has_a_meaning_and_counts_towards_its_topic(kind):
    links = random_links()
    if kind == "directed":
        links[::2] = links[::2, ::-1].copy()
    graph = with_everything(kind, links)
    model = tp.fit(graph, "stack")
    assert [name for name in model.scorer(graph).signal_names if not meaning_of(name).topic] == []
    x, y = links[0, ::-1].tolist()
    by_topic, by_signal = (tp.explain(graph, x, y, model, each_signal=each) for each in (False, True))
    assert len(by_topic) <= 15 < len(by_signal)
    assert by_topic.contribution.sum() == pytest.approx(by_signal.contribution.sum())
    for table in (by_topic, by_signal):
        assert not (table.term + table.meaning).str.contains(r"first|second|[{}\\]").any()
    of_weights = by_signal[by_signal.term.str.contains("^(?:product of the )?(?:strength|mean link).*power")]
    total = by_topic.set_index("term").contribution["weights of their own links"]
    assert total == pytest.approx(of_weights.contribution.sum())
    if kind == "directed":
        assert term_with(by_topic, "links to") == f"{y} links to {x}"
        shared = set(nx.common_neighbors(nx.Graph(links.tolist()), x, y))
        count, _, named = term_with(by_topic, "shared partner").partition(": ")
        assert shared and (int(count.split()[0]), set(map(int, named.split(", ")))) == (len(shared), shared)


def test_variants_of_a_signal():
    assert meaning_of("strength of first, by new links (half-life 1%)") == (
        "The total weight of the links of first. Links weigh more if they are new.",
        topics.ACTIVITY,
    )
    assert meaning_of("common neighbours, with weights to the power 1").topic == topics.PATH_WEIGHTS
    assert meaning_of("common neighbours, ignoring directions").topic == topics.SHARED_PARTNERS
    assert meaning_of("mine, ignoring directions") == ("The value of mine, ignoring directions.", None)


def test_a_users_index_keeps_its_name(monkeypatch):
    monkeypatch.setattr(registry, "INDICES", copy.deepcopy(registry.INDICES))

    @tp.register
    class Mine(tp.Index):
        name = "mine"
        tags = ("stack",)

        def score(self, pairs):
            return pairs.common.sqrt()

    table = tp.explain(tp.load("example:lesmis"), "Cosette", "Fantine", "stack")
    assert table.set_index("term").meaning["mine = 2.236"] == "The value of mine."


def test_on_the_command_line(run):  # noqa: F811
    by_topic, by_signal = (
        run(f"explain example:lesmis Cosette Fantine -i stack --top 99 {option}")[1]
        for option in ("--plot p.png", "--each-signal")
    )
    assert by_topic.startswith("term\tfirst\tsecond\tcontribution\tmeaning\n")
    assert "5 shared partners: Tholomyes, " in by_topic
    assert "How well the link fits a summary of the network" in by_signal


def drawn(table):
    """The names of the picture's nodes, and its links as (from, to, style)."""
    axis = tp.plot(table).axes[0]
    styles = {"Curve": "–", "CurveFilledB": "→"}
    links = [
        (*(end.get_text() for end in link.ends), styles[type(link.get_arrowstyle()).__name__])
        for link in axis.patches
    ]
    return sorted(text.get_text() for text in axis.texts), sorted(links)


def test_a_picture_has_each_node_and_link_once():
    # Node 2 is a common neighbour, the first inner node of one path and the second of another.
    nodes, links = drawn(tp.explain(tp.Graph(WORKED), 0, 4, "lp:alpha=0.5"))
    assert nodes == list("01234")
    assert [a + b for a, b, _ in links] == ["01", "02", "12", "13", "23", "24", "34"]
    linked = tp.explain(tp.Graph(WORKED), 0, 2, "lp:alpha=0.5")  # some of these walks return to an end
    assert drawn(linked)[0] == list("01234")


def test_a_picture_keeps_sides_apart_and_shows_directions():
    links = [(1, 1), (2, 1), (2, 2)]
    assert drawn(tp.explain(tp.Graph(links, bipartite=True), 1, 2, "l3"))[0] == list("1122")
    graph = tp.Graph([("x", "a → b"), ("c", "a → b"), ("c", "y")], directed=True)
    assert drawn(tp.explain(graph, "x", "y", "l3"))[1] == [
        ("c", "a → b", "→"),
        ("c", "y", "→"),
        ("x", "a → b", "→"),
    ]
    onwards = tp.plot(tp.explain(tp.Graph([(0, 1), (1, 2), (2, 3)]), 0, 3, "katz")).axes[0].patches
    assert [link.get_linestyle() for link in onwards] == ["-", ":"]


@pytest.mark.parametrize(("top", "num_bars"), [(None, 12), (20, 12), (3, 3)])
def test_the_last_bar_holds_what_the_others_leave_out(top, num_bars):
    graph = tp.Graph([(end, middle) for end in (0, 1) for middle in range(2, 32)])
    axis = tp.plot(tp.explain(graph, 0, 1, "cn", top)).axes[-1]
    assert [bar.get_width() for bar in axis.patches] == [1] * num_bars + [30 - num_bars]
    assert axis.get_yticklabels()[-1].get_text() == f"{30 - num_bars} other terms together"


def test_a_picture_of_no_terms(tmp_path):
    assert not tp.plot(tp.explain(tp.Graph(WORKED), 0, 6, "cn"), tmp_path / "none.svg").axes[0].patches
