"""Peak memory of training and of scoring on generated copies of a dataset.

    python benchmarks/scale.py DATASET MODEL --times 10 --seconds 120

Training is watched through all its featurization, and for `--seconds` after its first checkpoint. Scoring, with
MODEL, is watched while it reads all the rows, and for `--seconds` after its first answers.
"""

import argparse
import os
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import polars as pl
import psutil
from watch import watch

from rxnpkg import storage
from rxnpkg.data.dataset import Dataset


def copies(dataset: Dataset, times: int, folder: Path) -> None:
    (folder / "reactions").mkdir(parents=True)
    for number, shard in enumerate(dataset.shards):
        rows = pl.read_parquet(shard.read_bytes())
        for copy in range(times):
            rows.with_columns(pl.col("id") + f"-{copy}").write_parquet(
                folder / f"reactions/{copy:03}{number:06}.parquet"
            )
    families = {name: count * times for name, count in dataset.manifest["families"].items()}
    grown = {"rows": len(dataset) * times, "families": families, "digest": f"{dataset.manifest['digest']}x{times}"}
    storage.write_json(folder / storage.MANIFEST, dataset.manifest | grown)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset")
    parser.add_argument("model")
    parser.add_argument("--times", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=120)
    arguments = parser.parse_args()
    dataset = Dataset.open(arguments.dataset)

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        copies(dataset, arguments.times, folder / "data")
        print(f"{len(dataset) * arguments.times:,} rows", flush=True)

        def rxn(*words: object) -> psutil.Popen:
            command = [sys.executable, "-m", "rxnpkg", *map(str, words)]
            return psutil.Popen(command, env=os.environ | {"RXN_HOME": str(folder / "home")})

        @cache
        def first_time(_: str) -> float:
            return time.monotonic()

        def after(event: str) -> bool:
            return time.monotonic() - first_time(event) > arguments.seconds

        small = ["--option=width=32", "--option=depth=2", "--option=batch_size=256"]
        training = rxn("train", folder / "data", "--task=conditions", "--model=rgcn", *small, "--out", folder / "model")
        print(
            "Training:",
            watch(training, lambda: any(folder.glob("home/runs/*/*.pt")) and after("checkpoint")),
            flush=True,
        )

        dataset_rows = Dataset.open(folder / "data").scan().select("id", "reaction")
        dataset_rows.sink_parquet(folder / "library.parquet")
        scoring = rxn("predict", arguments.model, folder / "library.parquet", "--out", folder / "answers.parquet")

        def answered() -> list[Path]:
            return list(folder.glob("home/runs/predict-*/*/answers.parquet"))

        print("Scoring:", watch(scoring, lambda: bool(answered()) and after("answers")))
        print(f"{pl.scan_parquet(answered()).select(pl.len()).collect().item():,} rows answered")


if __name__ == "__main__":
    main()
