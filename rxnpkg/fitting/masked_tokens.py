"""Pretrains a transformer to guess the hidden tokens of reaction SMILES."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import torch
from pydantic import PositiveInt
from safetensors.torch import save_model

from rxnpkg import pages
from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.data import splits
from rxnpkg.features.tokens import MASK, token_column
from rxnpkg.fitting.task import Fitted
from rxnpkg.models.base import Context
from rxnpkg.models.networks.transformer import MaskedTokens, TextEncoder
from rxnpkg.models.neural import WEIGHTS, Training
from rxnpkg.models.yields.language import Language
from rxnpkg.models.yields.text import Transformer, reaction_texts
from rxnpkg.models.yields.trials import Trials
from rxnpkg.training import batching
from rxnpkg.training.job import Job

METRIC = "masked-token accuracy"

_HELD_OUT = 2000  # rows to choose the epoch on, and as many to score on


class Options(Transformer):
    epochs: PositiveInt = 5
    batch_size: PositiveInt = 32
    dropout: float = 0.0


def pretrain(
    model: str,
    options: dict[str, Any],
    rows: pl.DataFrame,
    context: Context,
    folder: Path,
    chemistry: Chemistry | None = None,
) -> Fitted:
    """Rows need no features and no yields. A few products are held out, and stay out of the saved encoder."""
    chosen = Options.of(**{"architecture": model} | options)
    chemistry = chemistry or Chemistry.load()
    fold = splits.first_that_applies(rows, ("product", "random"), context.seed).folds[0]
    validation, test = (
        rows[part].filter(pl.col("product").is_in(rows["product"][part[:_HELD_OUT]].implode()))
        for part in (fold.validation, fold.test)
    )
    train = rows.join(pl.concat([validation, test]), on="id", how="anti", maintain_order="left")

    def texts(part: pl.DataFrame, rng: np.random.Generator | None = None) -> list[str]:
        return reaction_texts(Trials.stated(part), "none", chemistry, rng)

    def table(written: list[str]) -> pa.Table:
        return pa.table({"tokens": token_column(language.tokenizer, written)})

    rng = np.random.default_rng(context.seed)
    written = [text for copy in range(1 + chosen.augment) for text in texts(train, rng if copy else None)]
    language = Language.new(written, chosen)
    torch.manual_seed(context.seed)
    network = MaskedTokens(TextEncoder(language.config), language.tokenizer.get_vocab()[MASK])
    schedule = chosen.model_dump(include=set(Training.model_fields))
    outcome = context.trainer(
        Job(model, network, table(written), table(texts(validation)), seed=context.seed, **schedule)
    )
    network.load_state_dict(outcome.weights)
    language.save(folder)
    save_model(network.cpu(), str(folder / WEIGHTS))

    tested = table(texts(test))
    hidden, right = batching.predict(network, tested, 32).T
    counts = np.bincount(tested["tokens"].combine_chunks().flatten().to_numpy())
    scores = {model: {METRIC: right.sum() / hidden.sum()}, "frequent": {METRIC: counts.max() / counts.sum()}}
    metrics = {
        "summary": {"metric": METRIC, "model": model, "rows": len(test), "scores": scores},
        "history": outcome.history,
    }
    report = pages.render("masked_tokens.html", metrics=metrics, rows=len(train))
    held_out = test.select("id", merit=right / hidden.clip(min=1))
    return Fitted(metrics, report, chosen.model_dump(), {"learnt": "masked tokens"}, held_out)
