"""Times `rxn prepare` on USPTO, with the peak memory of its whole process tree. Linux only.

python benchmarks/prepare.py naive                one core parses and canonicalises every row with RDKit
python benchmarks/prepare.py prepare --cores 1 2  a process, from start to exit, on one core and on two
python benchmarks/prepare.py prepare --times 10   ten generated copies, which do not merge with each other
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
import psutil
from rdkit import Chem, RDLogger
from watch import watch

from rxnpkg.data import public
from rxnpkg.data.dataset import Dataset
from rxnpkg.settings.data import Fetch


def naive(table: pl.DataFrame) -> None:
    RDLogger.DisableLog("rdApp.*")
    start, cpu = time.perf_counter(), time.process_time()
    for reaction in table["reaction"]:
        for side in reaction.split(">"):
            if side and (molecule := Chem.MolFromSmiles(side)):
                Chem.MolToSmiles(molecule)
    seconds = time.perf_counter() - start
    print(f"RDKit, 1 core: {table.height:,} rows in {seconds:.0f} s ({time.process_time() - cpu:.0f} s of CPU)")


def prepare(table: pl.DataFrame, cores: int, times: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # Each copy has its own temperature. USPTO has far more molecules than a worker remembers.
        for copy in range(times):
            generated = table.with_columns(id=pl.col("id") + f"-{copy}", temperature_c=20 + copy)
            generated.write_parquet(Path(folder, f"copy-{copy:03}.parquet"))
        allowed = sorted(os.sched_getaffinity(0))[:cores]
        command = psutil.Popen(
            [sys.executable, "-c", f"import rxnpkg; rxnpkg.prepare('{folder}/*.parquet', '{folder}/out')"],
            env=os.environ | {"RAY_OVERRIDE_RESOURCES": f'{{"CPU": {cores}}}'},
            stdout=subprocess.DEVNULL,
            preexec_fn=lambda: os.sched_setaffinity(0, allowed),
        )
        usage, counts = watch(command), Dataset.open(f"{folder}/out").manifest["counts"]
    print(f"rxn prepare, {len(allowed)} core(s), {times} x: {usage}, {counts}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", nargs="+", choices=["naive", "prepare"])
    parser.add_argument("--cores", type=int, nargs="+", default=[2])
    parser.add_argument("--times", type=int, nargs="+", default=[1])
    parser.add_argument("--rows", type=int, help="use only the first rows of USPTO")
    arguments = parser.parse_args()
    table = pl.read_parquet(public.run(Fetch(name="uspto")).read_bytes(), n_rows=arguments.rows)
    if "naive" in arguments.what:
        naive(table)
    if "prepare" in arguments.what:
        for times in arguments.times:
            for cores in arguments.cores:
                prepare(table, cores, times)


if __name__ == "__main__":
    main()
