import json
import shutil

import polars as pl
import pytest

import rxnpkg
from rxnpkg.cluster import features
from rxnpkg.data.dataset import Dataset
from rxnpkg.fitting.promotion import verdict
from rxnpkg.fitting.seen import unseen
from rxnpkg.fitting.task import task_named
from rxnpkg.inference.bundle import Bundle
from tests import generated

SMALL = {"width": 32, "buckets": 1021, "batch_size": 16}


def prepared(rows, folder):
    folder.mkdir(exist_ok=True)
    rows.write_csv(folder / "rows.csv")
    return rxnpkg.prepare(folder / "rows.csv", folder / "dataset")


def test_the_default_is_scored_beside_baselines_and_ships_with_all_rows(condition_model):
    bundle = Bundle.open(condition_model)
    scores = bundle.metrics["summary"]["scores"]
    assert list(scores) == ["ensemble", "neighbours", "frequent"]
    assert scores["ensemble"]["top-1 AER"] > 0.8
    assert scores["frequent"]["top-1 AER"] == 0
    assert bundle.metrics["split"]["overlap"]["product_seen"] == 0
    assert len(bundle.rows) == bundle.manifest["rows"] == 240
    assert {file.suffix for file in condition_model.rglob("*.*")} == {".json", ".html", ".parquet", ".safetensors"}


def test_a_bundle_of_a_newer_format_is_refused(condition_model, tmp_path):
    manifest = shutil.copytree(condition_model, tmp_path / "model") / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 7}))
    with pytest.raises(rxnpkg.RxnError, match=r"version 7.*version 1"):
        rxnpkg.load(tmp_path / "model")


def test_pauson_khand_runs_end_to_end_on_generated_reactions(tmp_path):
    dataset = prepared(generated.pauson_khand(), tmp_path)
    assert dataset.manifest["families"] == {"pauson-khand": 96}
    bundle = rxnpkg.train(dataset, "conditions", tmp_path / "model", option={"classifier_options": SMALL})
    enyne, alkyne = rxnpkg.load(bundle).predict(
        ["C=CCOCC#Cc1ccccc1>>O=C1CC2COCC2=C1c1ccccc1", "C1=CC2CCC1C2.C#Cc1ccccc1>>O=C1C(c2ccccc2)=CC2C3CCC(C3)C12"]
    )
    first = {role: ranked[0]["name"] for role, ranked in enyne["roles"].items()}
    assert (first["gas"], first["pressure"], first["temperature"]) == ("CO", "5 to 20 bar", "95 to 115 °C")
    assert alkyne["conditions"][0]["metal"] == ["Co2(CO)8"]
    assert alkyne["conditions"][0]["activator"] == ["NMO"]


@pytest.mark.parametrize("model", ["ensemble", "neighbours", "frequent"])
def test_each_family_is_offered_only_its_own_conditions(tmp_path, model):
    amides = pl.DataFrame({"reaction": [f"OC(=O){aryl}.NCC" for aryl in generated.ARYLS[:14]]})
    amides = amides.with_columns(activator=pl.lit("HATU"), base=pl.lit("DIPEA"))  # and no solvent
    dataset = prepared(pl.concat([generated.suzuki(40), amides], how="diagonal"), tmp_path)
    predictor = rxnpkg.load(rxnpkg.train(dataset, "conditions", tmp_path / "model", model=model))
    amide, suzuki = predictor.predict(["CC(=O)O.CN>>CNC(C)=O", generated.SUZUKI], top=50)
    assert [(found["activator"], found["base"]) for found in amide["conditions"]] == [(["HATU"], ["DIPEA"])]
    assert all(found["metal"] and "activator" not in found for found in suzuki["conditions"])
    assert sum(found["probability"] for found in suzuki["conditions"]) <= 1.005  # each is rounded


def test_a_screen_teaches_only_through_its_hits(tmp_path):
    hits = generated.suzuki(20).with_columns(base=pl.lit("K3PO4"))
    misses = [hits.with_columns(pl.col("yield") / 20, base=pl.lit(base)) for base in ("KF", "Et3N")]
    bundle = rxnpkg.train(
        prepared(pl.concat([hits, *misses]), tmp_path), "conditions", tmp_path / "m", model="frequent"
    )
    assert {found["base"][0] for found in rxnpkg.load(bundle).predict(generated.SUZUKI)["conditions"]} == {"K3PO4"}


def test_the_temperature_is_that_of_like_reactions_and_own_columns_survive(tmp_path):
    is_hot = pl.col("reaction").str.starts_with("Cl")
    rows = generated.suzuki(60).select("reaction", "temperature_c", metal=pl.lit("Pd(PPh3)4"), bits=is_hot)
    bundle = rxnpkg.train(prepared(rows, tmp_path), "conditions", tmp_path / "model", model="neighbours")
    answers = rxnpkg.load(bundle).predict(rows["reaction"].to_list())
    assert [answer["conditions"][0]["temperature_c"] for answer in answers] == rows["temperature_c"].to_list()
    assert set(bundle.rows["bits (input)"]) == {"true", "false"}


@pytest.mark.parametrize(
    ("split", "new"), [("random", 40), ("pair", 20), ("product", 20), ("partial", 20), ("full", 1)]
)
def test_a_row_is_new_to_a_bundle_in_the_sense_of_the_split(condition_model, tmp_path, split, new):
    bundle = Bundle.open(condition_model)
    halides = [*bundle.rows["substrates"].list.first().unique()[:19], "Brc1ccc(SC(F)(F)F)cc1"]
    others = [f"{halide}.OB(O)C1CC1" for halide in halides]
    rows = pl.DataFrame({"reaction": [*bundle.rows["reaction"][:20], *others], "solvent": "NMP"})
    assert unseen(prepared(rows, tmp_path).read(), bundle, split).sum() == new


def test_pretraining_leaves_the_later_test_products_unseen(suzuki_dataset, condition_model, tmp_path):
    encoder = rxnpkg.pretrain(suzuki_dataset, "mlp", tmp_path / "encoder", option=SMALL)
    tuned = rxnpkg.train(suzuki_dataset, "conditions", tmp_path / "model", pretrained=encoder, epochs=3)
    tested = tuned.rows.join(pl.read_parquet(tuned.folder / "held_out.parquet"), on="id")
    assert len(tested) == Bundle.open(condition_model).metrics["summary"]["rows"]
    assert not set(tested["reaction"]) & set(encoder.rows["reaction"])
    assert unseen(tested, encoder, "product").all()
    assert tuned.manifest["options"]["classifier_options"]["width"] == 32

    with pytest.raises(rxnpkg.RxnError, match="no encoder of this model's architecture"):
        rxnpkg.train(suzuki_dataset, "conditions", tmp_path / "other", pretrained=encoder, model="rgcn")


def test_a_model_has_seen_what_the_model_it_started_from_has(suzuki_dataset, tmp_path):
    first = rxnpkg.train(suzuki_dataset, "conditions", tmp_path / "first", model="mlp", option=SMALL, epochs=1)
    others = prepared(generated.suzuki(120, seed=7), tmp_path)
    second = rxnpkg.train(others, "conditions", tmp_path / "second", model="mlp", pretrained=first, epochs=1)
    assert not set(first.rows["reaction"]) <= set(second.rows["reaction"])
    assert not unseen(first.rows, second).any()


def test_a_model_that_has_seen_the_test_rows_cannot_be_scored_on_them(suzuki_dataset, condition_model, tmp_path):
    with pytest.raises(rxnpkg.RxnError, match="no score would be honest"):
        rxnpkg.train(suzuki_dataset, "conditions", tmp_path / "model", pretrained=condition_model)


def test_evaluation_counts_the_rows_that_the_model_has_seen(condition_model, tmp_path):
    rows = pl.concat([generated.suzuki(40, seed=5), generated.suzuki()[-3:]])
    metrics = rxnpkg.evaluate(condition_model, prepared(rows, tmp_path), out=tmp_path / "scores")
    assert metrics["summary"]["rows"] == 43
    assert 3 <= metrics["rows_seen_in_training"] < 10
    assert metrics["summary"]["scores"]["ensemble"]["top-1 AER"] > 0.8
    assert (tmp_path / "scores" / "report.html").exists()


@pytest.mark.parametrize(("model", "promoted"), [("frequent", False), ("mlp", True)])
def test_on_new_data_a_model_is_promoted_only_if_as_good(suzuki_dataset, tmp_path, model, promoted):
    current = rxnpkg.train(suzuki_dataset, "conditions", tmp_path / "current", model="neighbours")
    dataset = prepared(generated.suzuki(400, seed=1), tmp_path)
    new = rxnpkg.train(dataset, "conditions", tmp_path / "new", model=model, option=SMALL if promoted else {})
    decision, reason = verdict(new, current, task_named("conditions", new.chemistry))
    assert decision is promoted
    assert "rows new to both" in reason


@pytest.mark.parametrize(("task", "model"), [("conditions", "mlp"), ("yield", "rgcn")])
def test_rows_beyond_memory_are_streamed_and_each_trains_once(suzuki_dataset, tmp_path, monkeypatch, task, model):
    from rxnpkg.training import loop

    monkeypatch.setattr(features, "IN_MEMORY", 200)
    monkeypatch.setattr(features, "SAMPLE", 100)
    outcomes, fit = [], loop.fit
    monkeypatch.setattr(loop, "fit", lambda *given: outcomes.append(fit(*given)) or outcomes[-1])

    bundle = rxnpkg.train(suzuki_dataset, task, tmp_path / "model", epochs=2)
    assert bundle.manifest["model"] == model
    assert len(bundle.rows) < 150
    assert outcomes[-1].history[0]["rows"] == len(Dataset.open(suzuki_dataset))
    assert not unseen(Dataset.open(suzuki_dataset).read(), bundle).any()
    with pytest.raises(rxnpkg.RxnError, match="do not fit in memory"):
        rxnpkg.train(suzuki_dataset, task, tmp_path / "other", model="xgboost")


def test_features_are_made_once(suzuki_dataset, monkeypatch):
    store = features.FeatureStore(Dataset.open(suzuki_dataset))
    whole = store.attach(store.rows, ["graphs"])
    monkeypatch.setattr(features, "_features", None)
    assert store.attach(store.rows.reverse()[:50], ["graphs"]).equals(whole.reverse()[:50])
