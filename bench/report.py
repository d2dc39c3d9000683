"""Turns a benchmark run into the table and chart of docs/speed.md: python -m bench.report RESULTS.json [--docs]"""

import argparse
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from .limits import WORK
from .workloads import TABLES

DOCS = Path(__file__).parents[1] / "docs"
HEADLINES = {  # the chart has a workload on real data for each family
    "knn_fashion": "nearest neighbours, Fashion-MNIST",
    "knn_embeddings": "nearest neighbours, sentence embeddings",
    "kmeans_fashion_100": "K-Means with k = 100, Fashion-MNIST",
    "hdbscan_housing": "HDBSCAN, California housing",
    "ward_fashion": "Ward's linkage, Fashion-MNIST",
    "mixture_diamonds": "Gaussian mixture, diamonds",
    "tree_fashion": "decision tree, Fashion-MNIST",
    "forest_diamonds": "random forest, diamonds",
    "boost_adult": "histogram boosting, Adult",
    "svc_adult": "support vector machine, Adult",
    "logistic_text": "logistic regression, 20 Newsgroups",
    "lasso_cv_fashion": "cross-validated Lasso, Fashion-MNIST",
    "pca_fashion": "PCA, Fashion-MNIST",
    "tfidf": "TF-IDF, 20 Newsgroups",
    "grid_heart": "grid search, heart disease",
}


class Result(NamedTuple):
    name: str
    seconds: dict[str, float]  # by library
    details: dict[str, dict[str, Any]]

    @property
    def peer(self) -> str | None:
        """The fastest other library, which may be scikit-learn, or None if that is the only one."""
        others = self.seconds.keys() - {"fastml"}
        return min(others, key=self.seconds.__getitem__) if len(others) > 1 else None

    def gain(self, library: str) -> float:
        return self.seconds[library] / self.seconds["fastml"]


def read_results(run: dict[str, Any]) -> list[Result]:
    results: dict[str, Result] = {}
    for entry in run["benchmarks"]:
        if not entry["extra_info"]:  # its answer was not accepted
            continue
        result, details = results.setdefault(entry["group"], Result(entry["group"], {}, {})), entry["extra_info"]
        result.seconds[details["library"]] = details["seconds"] / details["calls"]
        result.details[details["library"]] = details
    return [result for result in results.values() if {"fastml", "scikit-learn"} <= result.seconds.keys()]


def duration(seconds: float) -> str:
    unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * factor:.3g} {unit}"


def times(ratio: float) -> str:
    return f"{ratio:.0f}×" if ratio >= 10 else f"{ratio:.1f}×" if ratio >= 1 else f"**{ratio:.2f}× (slower)**"


def row(result: Result) -> str:
    ours, peer = result.details["fastml"], result.peer
    peaks = (result.details[library]["peak_bytes"] for library in ("fastml", "scikit-learn"))
    cells = [
        f"`{result.name}`",
        ours["work"],
        duration(result.seconds["fastml"]),
        times(result.gain("scikit-learn")),
        f"{times(result.gain(peer))} {peer}" if peer else "",
        " / ".join("?" if peak is None else f"{max(peak, 0) / 1e6:.0f}" for peak in peaks),
        duration(ours["tenth_seconds"] / ours["calls"]),
    ]
    return f"| {' | '.join(cells)} |"


def markdown(results: list[Result], machine: dict[str, Any]) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
    cpu = machine["cpu"]
    return "\n".join(
        [
            f"Measured on {machine['cores']} cores of an {cpu.get('brand_raw')} (family {cpu.get('family')}, model "
            f"{cpu.get('model')}) with `{machine['instruction_set']}` kernels, on Python {machine['python_version']}, "
            f"{versions}.",
            "",
            "| workload | work | fastml | against scikit-learn | against the fastest other library "
            "| peak MB, fastml / scikit-learn | fastml at a tenth |",
            "|---|---|--:|--:|--:|--:|--:|",
            *map(row, results),
            "",
        ]
    )


def shares(results: list[Result], limits: dict[str, float]) -> str:
    lines = ["| workload | limit, on all cores | work counted | share of the limit |", "|---|---|---|--:|"]
    for result in results:
        if work := WORK.get(result.name):
            rate, unit = limits[work.limit], "GB" if work.limit == "memory_reads" else "G"
            limit = f"{work.limit.replace('_', ' ')}: {rate / 1e9:.0f} {unit}/s"
            share = work.amount / rate / result.seconds["fastml"]
            lines.append(f"| `{result.name}` | {limit} | {work.counted} | {100 * share:.0f} % |")
    return "\n".join([*lines, ""])


def publish(part: str, text: str, name: str = "speed.md") -> None:
    page, marked = DOCS / name, re.compile(rf"(<!-- {part} -->\n).*?(<!-- end -->)", re.DOTALL)
    page.write_text(marked.sub(lambda old: old[1] + text + old[2], page.read_text("utf-8")), "utf-8")


def published_gains(name: str) -> list[float]:
    """Return a workload's gains in docs/speed.md: against scikit-learn, and against any other library."""
    row = re.search(rf"^\| `{name}` \|.*", (DOCS / "speed.md").read_text("utf-8"), re.MULTILINE)
    assert row is not None
    return [float(gain) for gain in re.findall(r"([\d.]+)×", "".join(row[0].split(" | ")[3:5]))]


def draw_headlines(path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8.5, 0.9 + 0.34 * len(HEADLINES)), layout="constrained")
    ax, gains = figure.subplots(), [published_gains(name) for name in HEADLINES]
    for column, label in enumerate(["against scikit-learn", "against the fastest other library"]):
        bars = {i + 0.4 * column - 0.2 * (len(row) - 1): row[column] for i, row in enumerate(gains) if row[column:]}
        drawn = ax.barh(list(bars), [gain - 1 for gain in bars.values()], 0.4, left=1, label=label)
        ax.bar_label(drawn, [times(gain).strip("*").split()[0] for gain in bars.values()], padding=2, fontsize=8)
    ax.set(xscale="log", xlabel="times as fast, on two cores", ylim=(len(gains) - 0.4, -0.6))
    ax.set_xlim(min(1, *map(min, gains)), 1.6 * max(map(max, gains)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.set_yticks(range(len(gains)), HEADLINES.values())
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--docs", action="store_true", help="write into docs/ as well as printing")
    arguments = parser.parse_args()
    run = json.loads(arguments.results.read_text("utf-8"))
    results = read_results(run)
    machine = run["machine_info"]
    print(markdown(results, machine))
    if arguments.docs:
        if machine["size"] != 1:
            parser.error("only a run at full size goes into the docs")
        for table, workloads in TABLES.items():
            names = {workload.name for workload in workloads}
            found = [result for result in results if result.name in names]
            if len(found) < len(names):
                print(f"The run lacks some of the {table}, whose table stays as it is.")
                continue
            publish(table, markdown(found, machine))
            if table == "workloads":
                publish("limits", shares(found, machine["limits"]))
        draw_headlines(DOCS / "speed.png")


if __name__ == "__main__":
    main()
