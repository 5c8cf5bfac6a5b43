"""The measured cells as a page."""

from benchmarks.workload import markdown

COLUMNS = ["graph", "job", "index", "tplink", "whole command", "fastest peer", "its time", "ratio"]
JOB_TITLES = {
    "score 100": "100 pairs",
    "score 1000000": "a million pairs",
    "predict": "top 100",
    "recommend": "top 10 of every node",
    "evaluate": "one split",
}
LEAST_COMPARED_SECONDS = 0.01
INTRODUCTION = """# Timings

These are from one run of `scripts/bench` on {machine}. The ratio is the peer's time over tplink's.
[Benchmarks](benchmarks.md) has the method and the graphs.
"""


def two_digits(value):
    return f"{float(f'{value:.2g}'):g}"


def duration(seconds, was_stopped=False):
    text = f"{two_digits(seconds)} s" if seconds >= 0.1 else f"{two_digits(1000 * seconds)} ms"
    return f"over {text}" if was_stopped else text


def row_of(cell):
    row = [cell["graph"], JOB_TITLES[cell["job"]], f"`{cell['index']}`"]
    row.append(duration(cell["python_s"], cell.get("stopped")))
    row.append(duration(cell["command_s"]) if "command_s" in cell else "")
    if "peer" not in cell:
        return [*row, "none", "", ""]
    row += [cell["peer"], duration(cell["peer_s"], cell["peer_stopped"])]
    if max(cell["python_s"], cell["peer_s"]) < LEAST_COMPARED_SECONDS:
        return [*row, ""]
    return [*row, "over " * cell["peer_stopped"] + two_digits(cell["peer_s"] / cell["python_s"])]


def write(folder, cells, machine):
    folder.mkdir(parents=True, exist_ok=True)
    page = f"{INTRODUCTION.format(machine=machine)}\n{markdown(COLUMNS, map(row_of, cells))}\n"
    (folder / "timings.md").write_text(page, "utf-8")
