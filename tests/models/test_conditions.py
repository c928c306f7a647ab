import numpy as np
import polars as pl
import pytest
import torch

from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.data.curation import curate
from rxnpkg.data.dataset import Dataset
from rxnpkg.data.readers import from_records
from rxnpkg.features.featurize import featurize
from rxnpkg.models import catalog
from rxnpkg.models.base import Context
from rxnpkg.models.conditions import GNNS
from rxnpkg.models.conditions.base import ErrorReduction
from rxnpkg.models.networks.classifier import bin_loss
from rxnpkg.training import batching, loop
from tests.generated import SUZUKI

SMALL = {
    **{name: {"width": 32, "depth": 2, "epochs": 40, "batch_size": 8, "learning_rate": 0.01} for name in GNNS},
    "mlp": {"width": 32, "buckets": 1021, "epochs": 40, "batch_size": 8},
    "ensemble": {"batch_size": 8, "classifier_options": {"width": 32, "buckets": 1021, "batch_size": 8}},
    "xgboost": {"rounds": 30},
    "neighbours": {},
}
FEATURES = ["graphs", "fingerprints"]


def queries(*reactions):
    return featurize(curate(from_records(reactions), Chemistry.load()), FEATURES)


@pytest.fixture(scope="module")
def rows(suzuki_dataset):
    return featurize(Dataset.open(suzuki_dataset).read().head(48), FEATURES)


@pytest.fixture(scope="module", params=SMALL)
def trained(request, rows):
    model = catalog.create("conditions", request.param, SMALL[request.param], Chemistry.load())
    model.fit(rows, None, Context())
    return request.param, model


def test_it_can_overfit(trained, rows):
    _, model = trained
    assert ErrorReduction(model.labels.encode(rows), model.labels)(model.predict(rows).bins) > 0.85


def test_attention_learns_from_the_chances_that_it_predicts(rows):
    jobs = []
    model = catalog.create("conditions", "ensemble", SMALL["ensemble"] | {"epochs": 2}, Chemistry.load())
    model.fit(rows, None, Context(trainer=lambda job: jobs.append(job) or loop.fit(job)))
    network, table = model.network, jobs[-1].train
    bins, sets = torch.tensor(batching.predict(network, table)).tensor_split([len(network.bin_prior)], dim=1)
    true = sets[torch.arange(len(rows)), network.sets] * (network.sets >= 0)
    assert sets.exp().sum(dim=1).numpy() == pytest.approx(1, abs=1e-4)
    expected = bin_loss(bins, network.bins) - true / 2
    assert batching.predict(network, table, method=network.loss) == pytest.approx(expected.numpy(), abs=1e-4)


@pytest.mark.parametrize("name", [*GNNS, "mlp", "ensemble"])
def test_bfloat16_changes_less_than_another_seed_does(name, rows, monkeypatch):
    """Emulated, so that it is tested on machines that would not choose it."""
    chances = []
    for wanted, seed in ((False, 0), (True, 0), (False, 1)):
        monkeypatch.setattr(loop, "has_bf16", lambda _, wanted=wanted: wanted)
        options = SMALL[name] | {"epochs": 2, "learning_rate": 0.003}
        model = catalog.create("conditions", name, options, Chemistry.load())
        model.fit(rows, None, Context(seed))
        chances.append(model.predict(rows).bins)
    assert 0 < np.abs(chances[0] - chances[1]).mean() < np.abs(chances[0] - chances[2]).mean()


def test_a_saved_model_predicts_the_same(trained, rows, tmp_path):
    name, model = trained
    model.save(tmp_path)
    loaded = catalog.create("conditions", name, model.options.model_dump(), Chemistry.load())
    loaded.load(tmp_path)
    assert loaded.predict(rows).sets == pytest.approx(model.predict(rows).sets, abs=1e-6)


def test_neither_company_nor_reactant_order_changes_a_prediction(trained):
    _, model = trained
    large = "Brc1ccccc1{0}.OB(O)c1ccccc1>>c1ccccc1-c1ccccc1{0}".format("C" * 80)
    swapped = "OB(O)c1ccccc1.Brc1ccc(C)cc1>>Cc1ccc(-c2ccccc2)cc1"
    alone, together = model.predict(queries(SUZUKI)), model.predict(queries(large, swapped))
    assert together.bins[1] == pytest.approx(alone.bins[0], abs=1e-4)


@pytest.mark.parametrize("reaction", ["CCl.N>[Pd]>CN", "CCO>>CC=O", "[Na+].[Cl-]>>[Na]Cl"])
def test_bare_atoms_and_single_reactants_give_finite_chances(trained, reaction):
    prediction = trained[1].predict(queries(reaction))
    assert np.isfinite(prediction.bins).all()
    assert prediction.sets.sum() == pytest.approx(1, abs=1e-4)


def test_activations_cover_every_atom(trained):
    weights = trained[1].activations(queries(SUZUKI))
    assert weights.shape == (8 + 9 + 13,)
    assert np.ptp(weights) > 0


def test_a_role_that_is_not_recorded_is_not_learnt_as_none(rows):
    model = catalog.create("conditions", "neighbours", {}, Chemistry.load())
    model.fit(rows.with_columns(pl.when(pl.int_range(pl.len()) % 3 > 0).then("metal")), None, Context())
    assert model.predict(rows).bins[:, model.labels.spans["metal"].start].max() == 0
