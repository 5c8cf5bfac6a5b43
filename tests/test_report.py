"""The page of `report`: what it says, and how it behaves in a browser."""

import re
import shutil

import pytest

import tplink as tp
from browser import chromium
from tplink.cli.main import main
from tplink.indices import resolve_index
from tplink.reports.trust import Trust, measure_trust
from tplink.reports.trust_section import trust_section

ODD_NAMES = [
    "<script>window.ran = 1</script>",
    '"><img src=missing.png onerror="window.ran = 1">',
    "</svg></table><!-- &amp;",
    "蛋白质" + "W" * 150,
]
OPENED = "tr.evidence:not([hidden])"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH, so reports are not tested in a browser")
    with chromium(program, tmp_path_factory.mktemp("profile")) as running:
        yield running


@pytest.fixture
def lesmis():
    return tp.load("example:lesmis", device="cpu")


def words(file):
    return re.sub("<[^>]*>", "", file.read_text("utf-8"))


def test_trust_is_what_evaluate_measures(lesmis):
    index = resolve_index("ra", "unipartite", ranking=True)
    trust = measure_trust(lesmis, index, 100, False, None)
    table = tp.evaluate(lesmis, "ra,cn,pa", repeats=10, top=25, metrics="precision")
    *measured, chance = trust.precision.values()
    assert trust.top == 25 and measured == table.precision.tolist()
    assert chance == pytest.approx(table.attrs["probe_links"] / table.attrs["candidates"], rel=0.1)
    own, _, _, chance = measure_trust(lesmis, index, 5, True, None).precision.values()
    assert own == tp.evaluate(lesmis, "ra", repeats=10, metrics="node_precision@5")["node_precision@5"][0]
    assert 1 / 76 < chance < 2 / 60  # a list has one or two links to find, among 60 to 76 nodes


@pytest.mark.parametrize(
    ("own", "verdict"),
    [
        (0.012, "do not rely"),
        (0.05, "only 3 hits, too few"),
        (0.1, "a simple rule did better"),
        (0.2, "about as good"),
        (0.3, "30 times chance"),
    ],
)
def test_the_verdict_follows_the_figures(own, verdict):
    protocol = {"split": "time", "probe_links": 30, "cold_links": 0, "repeats": 2}
    trust = Trust({"pic": own, "Rule": 0.2, "Chance": 0.01}, None, 30, False, protocol)
    assert verdict in "".join(trust_section(trust).itertext())


def test_the_page_says_why_trust_is_not_measured(lesmis, tmp_path):
    karate = tp.load("example:karate", device="cpu")
    same_time = tp.Graph(lesmis.to_pandas(), times=[1] * lesmis.num_edges, device="cpu")
    bare = tp.predict(lesmis, top=3)
    bare.attrs = {}
    for g, table, why in [
        (karate, tp.predict(karate)[:0], "only 78 links, which is too few"),
        (same_time, tp.predict(same_time), "could not be measured"),
        (lesmis, bare, "the index that made them is not known"),
    ]:
        tp.report(g, table, tmp_path / "r.html")
        assert why in words(tmp_path / "r.html")
    tp.report(lesmis, bare, tmp_path / "r.html", index=tp.fit(lesmis, "ra"))
    assert "of the top 3 predictions were hidden links" in words(tmp_path / "r.html")


def test_bad_requests_write_nothing(load, tmp_path, capsys):
    g = load("a b\nb c\n", "graph.html", format="edges")
    table = tp.predict(g)
    for given, name, problem in [
        (table, "r.pdf", "end the name in .html"),
        (table, "graph.html", "is an input"),
        (table[["source", "target"]], "r.html", "source, target and score"),
        (table.assign(score="high"), "r.html", "a number as the score"),
    ]:
        with pytest.raises(tp.TplinkError, match=problem):
            tp.report(g, given, tmp_path / name)
    assert main(["predict", str(tmp_path / "graph.html"), "--report", str(tmp_path / "graph.html")]) == 2
    assert "is an input" in capsys.readouterr().err
    assert [file.read_text() for file in tmp_path.iterdir()] == ["a b\nb c\n"]


def test_the_command_streams_all_rows_and_reports_the_first(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("tplink.ranking.lists.WINDOW_ENTRIES", 20)
    for module in ("reports.api", "cli.reporting"):
        monkeypatch.setattr(f"tplink.{module}.MOST_ROWS", 50)
    assert main(["recommend", "example:karate", "--top", "3", "--report", str(tmp_path / "r.html")]) == 0
    printed = capsys.readouterr()
    assert len(printed.out.splitlines()) == 103 and "the first 50 of 102 rows" in printed.err
    assert (tmp_path / "r.html").read_text("utf-8").count("<tbody>") == 50
    assert "only the first 50 of 102 pairs" in words(tmp_path / "r.html")


def test_new_nodes_get_their_evidence(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "g.csv").write_text("user,item\nann,tea\nann,jam\n")
    (tmp_path / "new.csv").write_text("user,item\nbob,tea\n")
    assert main(["recommend", "g.csv", "--new", "new.csv", "-o", "o.csv", "--report", "r.html"]) == 0
    assert "bob has 1 known link, and jam has 1 known link. They are joined by 1 path" in words(
        tmp_path / "r.html"
    )


def test_sorting_searching_and_opening(browser, lesmis, tmp_path):
    table = tp.predict(lesmis, top=40, details=True)
    tp.report(lesmis, table, tmp_path / "r.html")
    browser.open(tmp_path / "r.html")
    assert browser.texts(".pair td:nth-child(2)") == table.source.tolist()
    for descending in (True, False):
        browser.click("th:nth-child(5) button")
        degrees = list(map(int, browser.texts(".pair td:nth-child(5)")))
        assert degrees == sorted(table.source_degree, reverse=descending)
    browser.click("th:nth-child(3) button")
    assert browser.texts(".pair td:nth-child(3)") == sorted(table.target, key=str.lower)

    browser.type("#search", "MARIUS")
    found = table[(table.source == "Marius") | (table.target == "Marius")]
    assert sorted(map(int, browser.texts(".pair td:first-child"))) == found["rank"].tolist() != []
    assert browser.texts("#count") == [f"{len(found)} of 40 pairs"]

    browser.type("#search", " ")
    browser.click("th:first-child button")
    assert not browser.texts("svg text")
    browser.click(".pair td:nth-child(2)")
    assert browser.texts(".end text") == [table.source[0], table.target[0]]
    assert browser.texts(".inner text")[:5] == table.via[0].split(" and ")[0].split(", ")
    browser.click(".pair button")
    assert not browser.texts(OPENED)
    assert not browser.seen("Runtime.exceptionThrown")


def test_marked_pairs_can_be_sorted_and_hidden(browser, load, tmp_path):
    g = load("from,to,s\nh,a,1\nh,b,1\nh,c,1\na,b,0.5\nb,c,0.45\n", "cut.csv", where="s>0.6")
    tp.report(g, tp.predict(g), tmp_path / "r.html")
    browser.open(tmp_path / "r.html")
    browser.click("th.cut button")
    assert browser.texts("td.cut") == ["s=0.45", "s=0.5", ""]
    browser.click("#hide-marked")
    assert browser.texts("td.name") == ["a", "c"]


@pytest.mark.parametrize("width", [1280, 360])
def test_names_stay_text_and_nothing_is_loaded(browser, tmp_path, width):
    a, b, c, d = ODD_NAMES
    tp.save(tp.Graph([(a, b), (b, c), (c, d), (d, a)], device="cpu"), tmp_path / "<b>g.parquet")
    g = tp.load(tmp_path / "<b>g.parquet", directed=True, device="cpu")
    table = tp.predict(g, fill=True)
    tp.report(g, table, tmp_path / "r.html")
    browser.open(tmp_path / "r.html", width)
    browser.click(".pair button")
    assert browser.texts("td.name") == table[["source", "target"]].values.flatten().tolist()
    assert browser.texts("h1") == ["Predicted links in <b>g.parquet"]
    assert browser.texts(f"{OPENED} b") == [table.source[0], table.target[0]]
    assert browser.value("[window.ran ?? 0, document.scripts.length, document.images.length]") == [0, 1, 0]
    assert browser.value("document.documentElement.scrollWidth") <= width
    loaded = [event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")]
    assert loaded == [(tmp_path / "r.html").as_uri()]
    assert not browser.seen("Log.entryAdded")  # where a load that the page's policy refused would show


def test_a_picture_shows_no_node_twice(lesmis, tmp_path):
    tp.report(lesmis, tp.predict(lesmis, "l3", 20), tmp_path / "page.html")
    pictures = re.findall(r"<svg viewBox.*?</svg>", (tmp_path / "page.html").read_text())
    names = [
        re.findall(r"<g class[^>]*>(?:<title>(.*?)</title>)?.*?<text[^>]*>(.*?)</text>", svg)
        for svg in pictures
    ]
    assert len(names) == 20 and all(len(set(each)) == len(each) > 3 for each in names)
