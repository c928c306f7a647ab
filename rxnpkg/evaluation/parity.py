"""Predicted against measured yields."""

import polars as pl
from matplotlib.figure import Figure

from rxnpkg.models.yields.novelty import Level


def parity_plots(outcomes: pl.DataFrame) -> Figure:
    """A panel for each level of novelty."""
    levels = sorted(outcomes.partition_by("level", as_dict=True).items())
    figure = Figure(figsize=(3.3 * len(levels), 3.3))
    panels = figure.subplots(1, len(levels), sharey=True, squeeze=False)[0]
    for axes, ((level,), rows) in zip(panels, levels, strict=True):
        axes.plot([0, 100], [0, 100], color="#9aa5b1", linewidth=1)
        faint = min(0.8, max(0.03, 10 / len(rows) ** 0.5))
        axes.scatter(rows["measured"], rows["predicted"], s=9, alpha=faint, color="#0b7a75", linewidths=0)
        axes.set(xlim=(-2, 102), ylim=(-2, 102), aspect="equal", xlabel="Measured (%)")
        axes.set_title(f"{Level(level).label.capitalize()} ({len(rows):,} rows)", fontsize=10)
    panels[0].set_ylabel("Predicted (%)")
    return figure
