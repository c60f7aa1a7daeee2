"""Prints the docs' table from the benchmark's JSON files, and draws the README's chart."""

import argparse
import json
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

WINS, LOSES, INK = "#2a78b5", "#c8553d", "#222222"


def ratio(row: dict[str, Any]) -> float:
    return float(row["peer_seconds"] / row["seconds"])


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def table(rows: list[dict[str, Any]]) -> str:
    lines = [
        ["case", "work", "peer", "hiplet, ms", "peer, ms", "times as fast", "goal"],
        ["---"] * 7,
    ]
    for row in rows:
        goal = row["goal"]
        verdict = (
            "" if goal is None else f"{goal:g}" + (", **missed**" if ratio(row) < goal else "")
        )
        times = [
            figure(1e3 * row["seconds"]),
            figure(1e3 * row["peer_seconds"]),
            figure(ratio(row)),
        ]
        if row["case"].startswith("fs.") and "cpu_seconds" in row:
            for i, key in enumerate(("cpu_seconds", "peer_cpu_seconds")):
                times[i] += f" (CPU {figure(1e3 * row[key])})"
        lines.append([f"`{row['case']}`", row["work"], row["peer"], *times, verdict])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def draw(rows: list[dict[str, Any]], title: str, path: Path) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "hiplet", "font.size": 9})
    _, axes = plt.subplots(figsize=(8, 0.19 * len(rows) + 1), layout="constrained")
    ratios = [ratio(row) for row in rows]
    colours = [WINS if one >= 1 else LOSES for one in ratios]
    axes.barh([row["case"] for row in rows], [one - 1 for one in ratios], left=1, color=colours)
    for place, one in enumerate(ratios):
        axes.text(1.05 * max(one, 1), place, figure(one), va="center", color=INK)
    axes.axvline(1, color=INK, linewidth=0.8)
    axes.set(xscale="log", xlabel="times as fast as the peer", title=title)
    axes.set(xlim=(0.8 * min(1, *ratios), 2 * max(ratios)), ylim=(len(rows), -1))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    plt.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.report", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="JSON")
    parser.add_argument(
        "--chart", type=Path, metavar="FILE", help="the first file's cases with goals"
    )
    options = parser.parse_args()
    reports = [json.loads(path.read_text()) for path in options.files]
    print(table([row for report in reports for row in report["cases"]]))
    if options.chart:
        rows = [row for row in reports[0]["cases"] if row["goal"] is not None]
        draw(rows, reports[0]["device"], options.chart)


if __name__ == "__main__":
    main()
