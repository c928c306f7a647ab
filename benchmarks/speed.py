"""The figures of docs/speed.md: each stage beside what a user would run instead. Linux only.

    python benchmarks/speed.py USPTO_DATASET graphs rgcn bert neighbours accuracy scoring sweep

The peers are installed in an environment of their own, under RXN_HOME, and run one at a time on the same cores.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import polars as pl

import rxnpkg
from rxnpkg import process, storage
from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.cluster.features import FeatureStore
from rxnpkg.cluster.train import Problem
from rxnpkg.data.dataset import Dataset
from rxnpkg.data.labels import LabelSpace
from rxnpkg.features.featurize import featurize
from rxnpkg.features.similarity import WHOLE, Index, bit_matrix
from rxnpkg.models import catalog
from rxnpkg.models.base import Context
from rxnpkg.models.conditions.base import ErrorReduction
from rxnpkg.settings.training import Supervised
from rxnpkg.training import loop
from rxnpkg.training.job import Hooks, Job, Outcome

PEERS = Path(__file__).with_name("peers")
TOGETHER = pl.concat_list("substrates", "product").list.join(".")  # cuik-molmaker takes one SMILES a row


@cache
def peers_bin() -> Path:
    folder = storage.scratch() / "benchmarks" / "peers"
    if not (folder / "bin" / "chemprop").exists():
        venv.create(folder, with_pip=True)
        subprocess.run([folder / "bin" / "pip", "install", "-q", "-r", PEERS / "requirements.txt"], check=True)
    return folder / "bin"


def run(*words: object) -> str:
    stock = {name: value for name, value in os.environ.items() if name not in process.ENVIRONMENT}
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, env=stock)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def peer(script: str, *words: object) -> Any:
    return json.loads(run(peers_bin() / "python", PEERS / f"{script}.py", *words).splitlines()[-1])


def saved(content: Any) -> Path:
    Path("rows.json").write_text(json.dumps(content))
    return Path("rows.json")


def timed(work: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def show_rates(work: str, ours: float, theirs: dict[str, float]) -> None:
    for name, rate in theirs.items():
        print(f"| {work} | {ours:,.1f} a second | {name}: {rate:,.1f} | {ours / rate:.1f}x |", flush=True)


def epoch(task: str, model: str, options: dict[str, Any], rows: pl.DataFrame) -> tuple[Job, float]:
    """A model's training job for one pass over the rows, and the seconds that the training loop takes on it."""
    import torch  # after rxnpkg, whose settings it reads as it loads

    found = []

    def trainer(job: Job) -> Outcome:
        torch.optim.AdamW([torch.zeros(1)])  # a process's first optimizer spends seconds on imports
        start, outcome = time.perf_counter(), loop.fit(job)
        found.append((job, time.perf_counter() - start))
        return outcome

    catalog.create(task, model, options | {"epochs": 1}, Chemistry.load()).fit(rows, None, Context(trainer=trainer))
    return found[0]


def precisions() -> Iterator[str]:
    """float32, which the peers use, and then bfloat16 if this CPU has it. Training is in each while it is current."""
    import torch

    for name in ("float32", "bfloat16")[: 1 + loop.has_bf16(torch.device("cpu"))]:
        with patch.object(loop, "has_bf16", return_value=name == "bfloat16"):
            yield name


def suzuki(dataset: Dataset, seed: int = 0) -> Problem:
    return Problem.of(Supervised(dataset=str(dataset.location), family="suzuki", task="conditions", seed=seed))


def graphs(dataset: Dataset, count: int = 200_000) -> None:
    rows = dataset.scan().head(count).collect()
    ours = timed(lambda: [featurize(block, ["graphs"]) for block in rows.iter_slices(2500)])
    molecules = rows.select(pl.concat_list("substrates", "product")).to_series()
    cuik = peer("graphs", saved(molecules.explode().to_list()), "cuik")
    # It does each molecule alone, so every tenth reaction gives its rate.
    default = 10 * peer("graphs", saved(molecules.gather_every(10).explode().to_list()), "default")
    show_rates("SMILES to graphs", count / ours, {"Chemprop": count / default, "cuik-molmaker": count / cuik})


def rgcn(dataset: Dataset, count: int = 6400) -> None:
    rows = featurize(suzuki(dataset).rows.sample(count, seed=0), ["graphs"])
    ours = {}
    for precision in precisions():
        job, ours[precision] = epoch("conditions", "rgcn", {"width": 128, "depth": 4, "batch_size": 64}, rows)
    labels = [[float(value == 1) for value in row] for row in job.train["bins"].to_pylist()]
    theirs = peer("rgcn", saved(list(zip(rows.select(TOGETHER).to_series(), labels, strict=True))), 128, 4, 64)
    for precision, seconds in ours.items():
        show_rates(f"R-GCN training, {precision}", count / seconds, {"PyTorch Geometric": count / theirs})


def bert(dataset: Dataset, count: int = 1600) -> None:
    """On the dataset's amide couplings, each under one set of conditions so that no encoding is shared."""
    measured = dataset.scan().filter(pl.col("family") == "amide").drop_nulls("yield_percent").collect()
    rows = measured.unique("product", keep="first", maintain_order=True).sample(count, seed=0)
    options, ours = {"width": 256, "depth": 4, "batch_size": 32, "dropout": 0.1}, {}
    for precision in precisions():
        job, ours[precision] = epoch("yield", "bert", options, rows)
    config = job.network.encoder.transformer.config
    sizes = ("vocab_size", "hidden_size", "num_hidden_layers", "num_attention_heads", "intermediate_size")
    stock = {name: getattr(config, name) for name in sizes}
    file = saved([(row["tokens"][:512], row["measured"][0] / 100) for row in job.train.to_pylist()])
    peers = {
        "transformers, padded to 256": (stock, 256),
        "padded per batch": (stock, 0),
        "that with no dropout in attention, as ours": (stock | {"attention_probs_dropout_prob": 0.0}, 0),
    }
    rates = {name: count / peer("bert", file, json.dumps(chosen), 32, to) for name, (chosen, to) in peers.items()}
    for precision, seconds in ours.items():
        show_rates(f"BERT training, {precision}", count / seconds, rates)


def neighbours(dataset: Dataset, count: int = 200) -> None:
    store = FeatureStore(dataset)
    rows = store.attach(store.rows["id",], ["fingerprints"]).sample(fraction=1, shuffle=True, seed=0)
    queries, index = rows[:count], Index(rows[count:])
    ours = timed(index.nearest, queries, 30)
    alone = sum(timed(index.nearest, query, 30) for query in queries.iter_slices(1))
    folded = []
    for block in rows.iter_slices(20_000):  # RDKit gets its usual 2,048 bits, which is quicker than our sparse ones
        bits, dense = bit_matrix(block, WHOLE).tocoo(), np.zeros((len(block), 2048), bool)
        dense[bits.row, bits.col % 2048] = True
        folded.append(np.packbits(dense, axis=1))
    np.save("prints.npy", np.concatenate(folded))
    theirs = {"BulkTanimotoSimilarity": count / peer("neighbours", "prints.npy", count)}
    show_rates(f"Top 30 of {len(rows) - count:,}", count / ours, theirs)
    show_rates("The same, one query at a time", count / alone, theirs)


def accuracy(dataset: Dataset, count: int | None = None) -> None:
    """In CPU seconds, so run it on one core. `count` limits the training rows."""
    problem = suzuki(dataset)
    train, validation = (
        problem.rows[part] for part in (problem.split.folds[0].train, problem.split.folds[0].validation)
    )
    train = train.sample(count or len(train), seed=0)
    space = LabelSpace.fit(train, problem.task.chemistry)

    def listed(rows: pl.DataFrame) -> list[tuple[str, list[float]]]:
        truth = space.encode(rows)
        labels = np.where(truth.recorded[:, space.role_of_bin], truth.bins, np.nan)
        return list(zip(rows.select(TOGETHER).to_series(), labels.tolist(), strict=True))

    ends = peer("accuracy", saved({"train": listed(train), "validation": listed(validation)}), 30)
    score = ErrorReduction(space.encode(validation), space)
    scores = [score(np.load(f"epoch-{number}.npy")) for number in range(len(ends))]
    best, theirs = max(scores), ends[int(np.argmax(scores))]
    print(
        f"Chemprop's best validation AER on {len(train):,} rows is {best:.3f}, after {theirs:.0f} of {ends[-1]:.0f} s"
    )

    for name, precision in ((name, precision) for name in ("mlp", "rgcn") for precision in precisions()):
        model, start, curve = problem.task.create(name), time.process_time(), []
        hooks = Hooks(
            lambda record, start=start, curve=curve: curve.append((time.process_time() - start, record["score"]))
        )
        parts = (featurize(part, model.features) for part in (train, validation))
        model.fit(*parts, Context(trainer=partial(loop.fit, hooks=hooks)))
        ours = next((seconds for seconds, score in curve if score >= best), np.inf)
        ended = f"it ends at {max(score for _, score in curve):.3f} after {curve[-1][0]:.0f} s"
        print(f"| `{name}`, {precision} | {ours:.1f} s; {ended} | {theirs:.0f} s | {theirs / ours:.1f}x |", flush=True)


def scoring(dataset: Dataset, count: int = 20_000) -> None:
    """Whole commands, from start to exit, as medians of three. Neither model's speed depends on its training."""
    rows = suzuki(dataset).rows.sample(count, seed=0)
    rows.select("id", "reaction").write_csv("ours.csv")
    rows.select(smiles=TOGETHER).write_csv("theirs.csv")
    bundle = rxnpkg.train(dataset, "conditions", "ours", family="suzuki", model="rgcn", epochs=1)
    labels = pl.DataFrame(bundle.model.labels.encode(rows[:200]).bins.astype(int))
    rows[:200].select(smiles=TOGETHER).hstack(labels).write_csv("few.csv")
    chemprop, cuik = peers_bin() / "chemprop", "--use-cuikmolmaker-featurization"
    run(chemprop, "train", "-i", "few.csv", "-t", "classification", "-o", "theirs", "--epochs", 3)

    theirs = (chemprop, "predict", "-i", "theirs.csv", "--model-path", "theirs/model_0/best.pt")
    commands = {
        "ours": (sys.executable, "-m", "rxnpkg", "predict", "ours", "ours.csv", "--out", "answers.csv", "--overwrite"),
        "chemprop predict": theirs,
        "with cuik-molmaker": (*theirs, cuik),
    }
    seconds = np.median([[timed(run, *command) for command in commands.values()] for _ in range(3)], axis=0)
    rates = dict(zip(commands, count / seconds, strict=True))
    show_rates("Scoring a file", rates.pop("ours"), rates)


def sweep(dataset: Dataset, count: int = 16) -> None:
    """`count` trials of R-GCN, for three seeds. Each side's time is until it is within 1% of the best of either."""
    settings = {"family": "suzuki", "model": "rgcn", "epochs": 10, "trials": count, "budget": "4h", "promote": False}
    suzuki(dataset).featurized({"rgcn": {}})
    sweeps = [
        rxnpkg.tune(dataset, "conditions", f"speed-{os.getpid()}", seed=seed, **settings).trials for seed in range(3)
    ]
    print("The sweeps are over. The rest uses one core.", flush=True)
    for seed, trials in enumerate(sweeps):
        problem = suzuki(dataset, seed)
        rows, (fold,) = problem.featurized({"rgcn": {}}), problem.split.folds
        learn, choose = rows[fold.train], rows[fold.validation]
        ours, theirs, start = [(trial["ended"], trial["score"]) for trial in trials], [], time.perf_counter()
        for trial in sorted(trials, key=lambda trial: trial["ended"] - trial["seconds"]):
            score = problem.task.validate("rgcn", trial["options"], learn, choose, Context(seed))
            theirs.append((time.perf_counter() - start, score))
        best = max(score for _, score in ours + theirs)
        near = [min((at for at, score in side if score >= 0.99 * best), default=np.inf) for side in (ours, theirs)]
        for goal, (we, they) in {f"within 1% of {best:.3f}": near, "the end": (max(ours)[0], max(theirs)[0])}.items():
            print(f"| Sweep with seed {seed}, to {goal} | {we:.0f} s | {they:.0f} s | {they / we:.1f}x |", flush=True)


def main() -> None:
    works = {work.__name__: work for work in (graphs, rgcn, bert, neighbours, accuracy, scoring, sweep)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset")
    parser.add_argument("works", nargs="+", choices=works)
    parser.add_argument("--count", type=int, help="of rows, queries or trials, in place of the usual")
    arguments = parser.parse_args()
    dataset = Dataset.open(Path(arguments.dataset).absolute())
    print(f"{len(os.sched_getaffinity(0))} core(s), load average {os.getloadavg()[0]:.1f}. Choose cores with taskset.")
    for name in arguments.works:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            works[name](dataset, *filter(None, [arguments.count]))


if __name__ == "__main__":
    main()
