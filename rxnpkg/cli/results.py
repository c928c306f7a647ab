"""How datasets, scores and sweeps are printed."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rxnpkg.cluster.tune import Sweep
    from rxnpkg.data.dataset import Dataset
    from rxnpkg.inference.bundle import Bundle


def show_dataset(dataset: "Dataset") -> None:
    counts = dataset.manifest["counts"]
    print(", ".join(f"{count:,} {name}" for name, count in counts.items()))
    print(", ".join(f"{name}: {count:,}" for name, count in dataset.manifest["families"].items()))
    print(f"Report: {dataset.location / 'report.html'}")


def show_scores(metrics: dict[str, Any]) -> None:
    summary = metrics["summary"]
    columns = list(summary["scores"][summary["model"]])
    rows = [[f"{summary['rows']:,} test rows", *columns]]
    for name, scores in summary["scores"].items():
        rows.append([name, *("-" if scores.get(c) is None else f"{scores[c]:.3f}" for c in columns)])
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    for name, *cells in rows:
        print(
            name.ljust(widths[0]),
            *(cell.rjust(w) for cell, w in zip(cells, widths[1:], strict=True)),
            sep="  ",
        )


def show_bundle(bundle: "Bundle") -> None:
    show_scores(bundle.metrics)
    print(f"Report: {bundle.location / 'report.html'}")


def show_sweep(sweep: "Sweep") -> None:
    show_scores(sweep.bundle.metrics)
    print(f"Registered {sweep.name}@{sweep.version}{', promoted' if sweep.promoted else ''}")
    print(f"Leaderboard: {sweep.leaderboard}")
