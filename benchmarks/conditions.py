"""Held-out scores of conditions models on one family of a prepared dataset, split by product.

    python benchmarks/conditions.py DATASET suzuki ensemble --folds 3
    python benchmarks/conditions.py DATASET suzuki nfp ggnn --options '{"width": 64, "epochs": 6}'

It tests on the first of ten folds. The last two are for development, so that nothing is chosen on the others.
"""

import argparse
import json
from dataclasses import replace

from rxnpkg.cli.main import show_progress
from rxnpkg.cluster.train import Problem
from rxnpkg.models.base import Context
from rxnpkg.settings.training import Supervised

COLUMNS = ("top-1 AER", "top-3 AER", "set top-1", "set top-3", "set top-10")
CALIBRATION = ("role calibration error", "set calibration error")


def spread(score: dict[str, float]) -> str:
    return "-" if score["value"] is None else f"{score['value']:.3f} ({score['low']:.3f} to {score['high']:.3f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset")
    parser.add_argument("family")
    parser.add_argument("models", nargs="+")
    parser.add_argument("--options", type=json.loads, default={}, help="JSON, for each of the models")
    parser.add_argument("--folds", type=int, choices=range(1, 9), default=1, help="how many of the ten to test on")
    arguments = parser.parse_args()
    show_progress()

    problem = Problem.of(Supervised(dataset=arguments.dataset, family=arguments.family, task="conditions"), folds=10)
    models = dict.fromkeys(arguments.models, arguments.options)
    split = replace(problem.split, folds=problem.split.folds[: arguments.folds])
    scored, _, _ = problem.task.score(models, problem.featurized(models), split, Context())

    for part in ("all", "far"):
        results = scored.metrics[part]
        print(f"\n{arguments.family}, {part}: {results['rows']:,} test rows\n")
        print("| Model |", " | ".join(COLUMNS + CALIBRATION), "|")
        for name, scores in results["scores"].items():
            cells = (f"{scores[column]['value']:.3f}" for column in COLUMNS[1:] + CALIBRATION)
            print(f"| {name} | {spread(scores[COLUMNS[0]])} |", " | ".join(cells), "|")
        for column, gain in results["gain_over"].get("neighbours", {}).items():
            print(f"{arguments.models[0]} over neighbours, paired, {column}: {spread(gain)}")


if __name__ == "__main__":
    main()
