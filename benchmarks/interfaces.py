"""Time and peak memory of each verb through each interface, on 1, 1,000 and 100,000 reactions. Linux only.

    python benchmarks/interfaces.py MODEL --works predict prepare --interfaces python rxn http job --sizes 1000

MODEL is a conditions model. The reactions are the last of USPTO, as the patents write them. MODEL is asked about those
with boron and palladium, repeated where there are too few, and `select` pairs up the substrates that it learnt from.
Python and `rxn` are timed from start to exit. HTTP and `ray job` are timed on a cluster that is already up.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from itertools import product
from pathlib import Path

import httpx
import polars as pl
import psutil
from watch import watch

import rxnpkg
from rxnpkg.cli.main import parser as rxn_parser
from rxnpkg.cluster import runtime
from rxnpkg.inference.bundle import Bundle
from rxnpkg.serving import launch, schemas
from rxnpkg.settings.answering import Serve

BIN = Path(sys.executable).parent
INSIDE = "seconds.txt"  # where a cluster's client leaves its own timing
REACTION = "Clc1ccnc(N2CCOCC2)n1.OB(O)c1ccccc1"
# Each work's command. `@` is the folder that it runs in.
WORKS = {
    "predict": "predict MODEL @rows.csv --out @out.csv",
    "plate": f"plate MODEL {REACTION} --wells 96",
    "prepare": "prepare @rows.csv --out @out",
    "train-conditions": "train @dataset --task conditions --out @out",
    "train-yield": "train @dataset --task yield --out @out",
    "pretrain": "pretrain @dataset --model mlp --out @out",
    "tune": "tune @dataset --task conditions --model mlp --trials 4 --name swept",
    "evaluate": "evaluate MODEL @dataset",
    "select": "select @first.csv @second.csv --out @out",
}


def applies(work: str, interface: str, size: int) -> bool:
    if interface == "http" and work not in ("predict", "plate"):
        return False
    return size == 1 if work == "plate" else size > 1 or "@dataset" not in WORKS[work]


def words(work: str, model: str) -> list[str]:
    return [model if word == "MODEL" else word.replace("@", f"{Path.cwd()}/") for word in WORKS[work].split()]


def command(interface: str, work: str, model: str) -> list[str]:
    if interface == "rxn":
        return [str(BIN / "rxn"), *words(work, model)]
    if interface != "python":
        return [sys.executable, __file__, model, "--works", work, "--client", interface]
    settings = vars(rxn_parser().parse_args(words(work, model)))
    call = f"load({model!r}).plate({REACTION!r}, 96)" if work == "plate" else f"{settings.pop('verb')}(**{settings})"
    return [sys.executable, "-c", f"import rxnpkg; rxnpkg.{call}"]


def over_http(work: str, model: str) -> float:
    rows = pl.read_csv("rows.csv").iter_slices(schemas.REACTIONS)
    bodies = [{"reactions": part["reaction"].to_list()} for part in rows]
    with launch.serving(Serve(models=[model], port=launch.check_free("127.0.0.1", 0))) as url:
        start = time.perf_counter()
        for body in [{"reaction": REACTION, "wells": 96}] if work == "plate" else bodies:
            httpx.post(f"{url}/v1/{work}", json=body, timeout=600).raise_for_status()
        return time.perf_counter() - start


def as_job(work: str, model: str) -> float:
    runtime.connect(dashboard=True)
    submit = [BIN / "ray", "job", "submit", "--address", runtime.dashboard_url(), "--", BIN / "rxn"]
    start = time.perf_counter()
    subprocess.run([*submit, *words(work, model)], check=True)
    return time.perf_counter() - start


def write_inputs(work: str, model: str, size: int) -> None:
    rows = pl.read_parquet(rxnpkg.fetch("uspto").read_bytes(), columns=["reaction", "yield", "yield_basis"])
    if "MODEL" in WORKS[work]:
        couplings = rows.filter(pl.col("reaction").str.contains("Pd"), pl.col("reaction").str.contains(r"B[^r]"))
        rows = pl.concat([couplings[["reaction"]]] * 10)
    if work == "train-yield":
        rows = rows.drop_nulls()
    rows.tail(size).write_csv("rows.csv")
    if "@dataset" in WORKS[work]:
        subprocess.run([BIN / "rxn", "prepare", "rows.csv", "--out", "dataset"], check=True, capture_output=True)
    if work == "select":
        learnt = Bundle.open(model).rows
        for slot, name in enumerate(("first", "second")):
            substrates = learnt.select(smiles=pl.col("substrates").list.get(slot)).unique().sort("smiles")
            substrates.sample(round(size**0.5), seed=0).write_csv(f"{name}.csv")


def measure(interface: str, work: str, model: str, size: int) -> str:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_inputs(work, model, size)
        fresh = os.environ | {"RXN_HOME": f"{folder}/home"}  # so that no features are cached
        process = psutil.Popen(
            command(interface, work, model), env=fresh, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        usage = watch(process)
        if process.returncode:
            return "failed"
        seconds = float(Path(INSIDE).read_text()) if Path(INSIDE).exists() else usage.seconds
        return f"{seconds:.3g} s, {usage.peak_bytes / 1e9:.1f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=lambda path: str(Path(path).absolute()))
    parser.add_argument("--works", nargs="+", choices=WORKS, default=list(WORKS))
    parser.add_argument("--interfaces", nargs="+", default=["python", "rxn", "http", "job"])
    parser.add_argument("--sizes", nargs="+", type=int, default=[1, 1000, 100_000])
    parser.add_argument("--client", choices=["http", "job"], help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.client:
        client = over_http if arguments.client == "http" else as_job
        Path(INSIDE).write_text(str(client(*arguments.works, arguments.model)))
        return

    for work, interface in product(arguments.works, arguments.interfaces):
        sizes = [size for size in arguments.sizes if applies(work, interface, size)]
        if cells := [f"{size:,}: {measure(interface, work, arguments.model, size)}" for size in sizes]:
            print(f"| {work} | {interface} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
