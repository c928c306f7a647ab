"""Time and peak memory of each verb through each interface, on 1, 1,000 and 100,000 reactions. Linux only.

    python benchmarks/interfaces.py MODEL --verbs predict prepare train --interfaces python rxn http job

MODEL answers `predict`. The reactions are the last of USPTO, as the patents write them: all families for `prepare` and
`train`, and for `predict` those with boron and palladium, repeated where there are too few.
Python and `rxn` are timed from start to exit. HTTP and `ray job` are timed on a cluster that is already up.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import httpx
import polars as pl
import psutil
from watch import watch

import rxnpkg
from rxnpkg.cluster import runtime
from rxnpkg.serving import launch, schemas
from rxnpkg.settings.answering import Serve

BIN = Path(sys.executable).parent
INSIDE = "seconds.txt"  # where a cluster's client leaves its own timing


def words(verb: str, model: str, here: Path) -> list[str]:
    return {
        "predict": ["predict", model, f"{here}/rows.csv", "--out", f"{here}/answers.csv"],
        "prepare": ["prepare", f"{here}/rows.csv", "--out", f"{here}/out"],
        "train": ["train", f"{here}/dataset", "--task", "conditions", "--out", f"{here}/out"],
    }[verb]


def command(interface: str, verb: str, model: str) -> list[str]:
    call = {
        "predict": f"load({model!r}).predict('rows.csv')",
        "prepare": "prepare('rows.csv', 'out')",
        "train": "train('dataset', 'conditions', 'out')",
    }[verb]
    return {
        "python": [sys.executable, "-c", f"import rxnpkg; rxnpkg.{call}"],
        "rxn": [str(BIN / "rxn"), *words(verb, model, Path.cwd())],
    }.get(interface, [sys.executable, __file__, model, "--verbs", verb, "--client", interface])


def over_http(model: str) -> float:
    rows = pl.read_csv("rows.csv")["reaction"]
    with launch.serving(Serve(models=[model], port=launch.check_free("127.0.0.1", 0))) as url:
        start = time.perf_counter()
        for first in range(0, len(rows), schemas.REACTIONS):
            body = {"reactions": rows[first : first + schemas.REACTIONS].to_list()}
            httpx.post(f"{url}/v1/predict", json=body, timeout=600).raise_for_status()
        return time.perf_counter() - start


def as_job(verb: str, model: str) -> float:
    runtime.connect(dashboard=True)
    submit = [BIN / "ray", "job", "submit", "--address", runtime.dashboard_url(), "--", BIN / "rxn"]
    start = time.perf_counter()
    subprocess.run([*submit, *words(verb, model, Path.cwd())], check=True)
    return time.perf_counter() - start


def measure(interface: str, verb: str, model: str, rows: pl.DataFrame) -> str:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        rows.write_csv("rows.csv")
        if verb == "train":
            subprocess.run([BIN / "rxn", "prepare", "rows.csv", "--out", "dataset"], check=True, capture_output=True)
        fresh = os.environ | {"RXN_HOME": f"{folder}/home"}  # so that no features are cached
        process = psutil.Popen(
            command(interface, verb, model), env=fresh, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        usage = watch(process)
        if process.returncode:
            return "failed"
        seconds = float(Path(INSIDE).read_text()) if Path(INSIDE).exists() else usage.seconds
        return f"{seconds:.3g} s, {usage.peak_bytes / 1e9:.1f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=lambda path: str(Path(path).absolute()))
    parser.add_argument("--verbs", nargs="+", default=["predict", "prepare", "train"])
    parser.add_argument("--interfaces", nargs="+", default=["python", "rxn", "http", "job"])
    parser.add_argument("--sizes", nargs="+", type=int, default=[1, 1000, 100_000])
    parser.add_argument("--client", choices=["http", "job"], help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.client:
        seconds = (
            over_http(arguments.model) if arguments.client == "http" else as_job(*arguments.verbs, arguments.model)
        )
        Path(INSIDE).write_text(str(seconds))
        return

    uspto = pl.read_parquet(rxnpkg.fetch("uspto").read_bytes(), columns=["reaction"])
    couplings = uspto.filter(pl.col("reaction").str.contains("Pd"), pl.col("reaction").str.contains(r"B[^r]"))
    for verb in arguments.verbs:
        pool = pl.concat([couplings] * 10) if verb == "predict" else uspto
        for interface in arguments.interfaces:
            if interface != "http" or verb == "predict":
                cells = [
                    "-" if verb == "train" and size == 1 else measure(interface, verb, arguments.model, pool.tail(size))
                    for size in arguments.sizes
                ]
                print(f"| `{verb}` | {interface} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
