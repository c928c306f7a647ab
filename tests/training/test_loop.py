import copy

import numpy as np
import pyarrow as pa
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rxnpkg.errors import RxnError
from rxnpkg.training import batching
from rxnpkg.training.job import Hooks
from rxnpkg.training.loop import fit
from tests.training import lines


def test_every_row_counts_once_an_epoch():
    history = fit(lines.job()).history
    assert [(record["rows"], record["rows_scored"]) for record in history] == [(65, 7)] * 6
    assert history[-1]["score"] > history[0]["score"]


def test_it_stops_early_and_keeps_the_best_epoch():
    scores, seen = iter([1, 3, 2, 2, 9]), []

    def score(outputs):
        seen.append(outputs)
        return next(scores)

    job = lines.job(score=score, patience=2)
    outcome = fit(job)
    assert (len(outcome.history), outcome.best_epoch) == (4, 2)
    job.network.load_state_dict(outcome.weights)
    assert batching.predict(job.network, job.validation) == pytest.approx(seen[1])


def test_a_resumed_run_ends_where_an_unbroken_one_does():
    states = []
    unbroken = fit(lines.job(), Hooks(save=lambda state: states.append(copy.deepcopy(state)), save_every_s=0))
    epochs = []
    resumed = fit(lines.job(), Hooks(on_epoch=lambda record: epochs.append(record["epoch"]), restore=lambda: states[2]))
    assert epochs == [4, 5, 6]
    assert resumed.history == unbroken.history
    torch.testing.assert_close(resumed.weights, unbroken.weights)


def test_a_diverging_loss_is_an_error():
    with pytest.raises(RxnError, match="diverged"):
        fit(lines.job(learning_rate=1e30))


@given(st.lists(st.integers(1, 30), min_size=1, max_size=200), st.integers(1, 9))
def test_length_buckets_hold_each_row_once(lengths, size):
    table = pa.table({"tokens": [[7] * length for length in lengths]})
    cut = batching.batches(table, size, np.random.default_rng(0))
    assert sorted(np.concatenate(cut)) == list(range(len(lengths)))
    batch = batching.collate(table.take(cut[0]))
    assert batch["tokens_mask"].sum(dim=1).tolist() == [lengths[row] for row in cut[0]]
    assert batch["tokens"].equal(7 * batch["tokens_mask"])


def test_only_a_large_step_takes_several_threads_and_they_are_given_back():
    usual, used = torch.get_num_threads(), []
    for batch_size in (64, 10**12):
        fit(lines.job(epochs=1, batch_size=batch_size), Hooks(lambda _: used.append(torch.get_num_threads())))
        assert torch.get_num_threads() == usual
    assert used == [1, usual]
