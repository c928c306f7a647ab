from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import transformers

from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.errors import RxnError
from rxnpkg.evaluation.yields import r_squared
from rxnpkg.models import catalog
from rxnpkg.models.base import Context
from rxnpkg.models.yields.factors import substrate_factors
from rxnpkg.models.yields.inputs import Inputs
from rxnpkg.models.yields.kernel import Kernel
from rxnpkg.models.yields.novelty import Level, rehearsals
from rxnpkg.models.yields.text import reaction_texts
from rxnpkg.models.yields.trials import Trials
from rxnpkg.training import loop
from tests import screen

NETWORK = {"width": 16, "depth": 1, "head_width": 32, "epochs": 20, "batch_size": 8, "learning_rate": 0.01}
MODELS = [
    ("ensemble", {"rehearsals": 2}),
    ("gp", {"rehearsals": 1}),
    ("xgboost", {"rounds": 60}),
    ("xgboost", {"rounds": 60, "fingerprints": "summed", "intermediate": "beside"}),
    ("forest", {"trees": 20, "intermediate": "instead"}),
    ("svm", {}),
    ("neighbours", {}),
    ("bert", NETWORK),
    ("bert", NETWORK | {"conditions": "text", "augment": 1, "epochs": 5, "learning_rate": 0.005}),
    ("t5", NETWORK),
    ("rgcn", NETWORK),
    ("per-condition", {"model": "xgboost", "options": {"rounds": 60}}),
]


def create(name, options=None):
    return catalog.create("yield", name, options or {}, Chemistry.load())


def fitted(name, options, rows):
    model = create(name, options)
    model.fit(rows, None, Context())
    return model


@pytest.mark.parametrize(("name", "options"), MODELS)
def test_a_model_learns_the_rule_and_predicts_the_same_alone_and_when_loaded(name, options, tmp_path):
    rows = screen.rows().sample(fraction=1, shuffle=True, seed=0)
    train, test = rows[40:], rows[:40]
    model = fitted(name, options, train)
    predicted = model.predict(test)
    assert r_squared(test["yield_percent"].to_numpy(), predicted) > 0.5

    model.save(tmp_path)
    assert not {file.suffix for file in tmp_path.rglob("*")} & {".pkl", ".pt", ".bin"}
    loaded = create(name, model.options.model_dump())
    loaded.load(tmp_path)
    assert [loaded.predict(test[row])[0] for row in range(3)] == pytest.approx(predicted[:3], abs=1e-3)
    assert loaded.predict(test) == pytest.approx(predicted, abs=1e-3)


@pytest.mark.parametrize(("name", "options"), [("gp", {"rehearsals": 1}), ("xgboost", {"rounds": 60})])
def test_numbers_and_names_without_a_structure_are_inputs(name, options):
    rng = np.random.default_rng(0)
    heat, stirring = rng.uniform(20, 80, 120), rng.integers(0, 5, 120)
    lot, vessel = rng.integers(0, 2, 120), rng.integers(0, 2, 120)
    rows = screen.rows()[[0] * 120].with_columns(
        temperature_c=heat,
        additive=pl.Series([[f"our lot {number}"] for number in lot]),
        vessel=pl.Series(np.array(["vial", "flask"])[vessel]),
        stirring=pl.Series(stirring).cast(pl.String),
        yield_percent=heat / 2 + 20 * lot + 20 * vessel + 5 * stirring,
    )
    model = fitted(name, options | {"columns": ["vessel", "stirring"]}, rows[20:])
    assert set(model.variables.numbers) == {"temperature_c", "stirring"}
    assert r_squared(rows["yield_percent"][:20].to_numpy(), model.predict(rows[:20])) > 0.85


@pytest.mark.parametrize(("column", "message"), [("vesel", "no column called 'vesel'"), ("yield_percent", "predicts")])
def test_a_column_that_cannot_be_an_input_is_refused(column, message):
    with pytest.raises(RxnError, match=message):
        fitted("frequent", {"columns": column}, screen.rows())


def test_a_long_reaction_is_read_to_its_end():
    model = fitted("bert", NETWORK | {"epochs": 2}, screen.rows())
    long = screen.curated([{"reaction": f"CC(=O)O.NC{'C(F)(F)' * 45}C{end}", "activator": "HATU"} for end in "OF"])
    tokens = model.encoded(Trials.stated(long))["tokens"].to_pylist()
    assert len(tokens[0]) > 600
    predicted = model.predict(long)
    assert np.isfinite(predicted).all()
    assert predicted[0] != predicted[1]


def test_the_three_contexts():
    trials = Trials.stated(screen.curated([{"reaction": "CC(=O)O.CN", "activator": "HATU"}]))
    ester = "CC(=O)On1nnc2cccnc21"
    assert [reaction_texts(trials, context, None)[0] for context in ("none", "beside", "instead")] == [
        "CC(=O)O.CN>>CNC(C)=O",
        f"CC(=O)O.CN>{ester}>CNC(C)=O",
        f"{ester}.CN>>CNC(C)=O",
    ]


def test_augmented_texts_differ_but_are_the_same_reaction():
    row, rng = screen.rows()[-1], np.random.default_rng(0)
    texts = [reaction_texts(Trials.stated(row), "none", None, rng)[0] for _ in range(8)]
    assert len(set(texts)) > 4
    assert set(screen.curated(texts)["reaction"]) == {row["reaction"][0]}


def test_novelty_is_the_newest_thing_about_a_trial():
    def stated(*pairs):
        return screen.curated([{"reaction": reaction, "activator": activator} for reaction, activator in pairs])

    train = stated(("CC(=O)O.CN", "HATU"), ("CCC(=O)O.CCN", "EDC")).with_columns(yield_percent=50.0)
    test = stated(
        ("CC(=O)O.CN", "EDC"),
        ("CC(=O)O.CCN", "EDC"),
        ("CC(=O)O.CN", "T3P"),
        ("CC(=O)O.CCCN", "T3P"),
        ("CCCC(=O)O.CCCN", "EDC"),
    )
    novelty = fitted("frequent", {}, train).seen.novelty(Trials.stated(test))
    assert novelty.level.tolist() == list(Level)
    assert novelty.new_reagent.tolist() == [False, False, True, True, False]


def test_rehearsals_show_every_level_of_substrate_novelty():
    trials = Trials.stated(screen.rows())
    made = list(rehearsals(trials, Inputs.of(trials), 8, seed=0))
    assert set(np.concatenate([novelty.level for _, novelty in made])) == set(Level) - {Level.NEW_REAGENT}
    assert np.any([held for held, _ in made], axis=0).all()


def test_per_condition_models_have_no_answer_for_another_condition():
    model = fitted("per-condition", {"model": "frequent"}, screen.rows())
    asked = [{"reaction": "CC(=O)O.CN", "activator": name, "solvent": "DMF"} for name in ("HATU", "T3P")]
    hatu = screen.rows().filter(pl.col("activator").list.contains("HATU"))["yield_percent"].mean()
    assert model.predict(screen.curated(asked)) == pytest.approx([hatu, np.nan], nan_ok=True)


def test_the_kernels_gradient_is_that_of_its_likelihood():
    rows = screen.rows()[::5]
    trials, targets = Trials.stated(rows), (rows["yield_percent"].to_numpy() - 50) / 20
    factors = [factor[trials.reaction] for factor in substrate_factors(trials.reactions)]
    kernel = Kernel.initial(factors, np.random.default_rng(0))
    slopes = kernel.gradient(factors, targets)[1]
    for name in ("mix", "scale", "noise", "rate"):
        step = np.random.default_rng(1).normal(0, 0.01, getattr(kernel, name).shape)
        ends = [replace(kernel, **{name: getattr(kernel, name) + sign * step}) for sign in (1, -1)]
        rise = ends[0].gradient(factors, targets)[0] - ends[1].gradient(factors, targets)[0]
        assert rise / 2 == pytest.approx((getattr(slopes, name) * step).sum(), rel=0.02, abs=1e-4)


def test_a_published_transformer_is_fine_tuned_and_learns_new_tokens(tmp_path):
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ">>", *"CcNnOF()=.1"]
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    published = transformers.BertForMaskedLM(transformers.BertConfig(vocab_size=len(vocabulary), **sizes))
    published.save_pretrained(tmp_path / "theirs")
    (tmp_path / "theirs" / "vocab.txt").write_text("\n".join(vocabulary))

    rows = screen.rows()[:8]
    model = create("bert", {"epochs": 1, "learning_rate": 1e-9, "conditions": "text"})
    model.fit(rows, None, Context(pretrained=str(tmp_path / "theirs")))
    ours = model.network.encoder.transformer.embeddings.word_embeddings.weight.detach().numpy()
    theirs = published.bert.embeddings.word_embeddings.weight.detach().numpy()
    assert len(ours) > len(theirs)
    assert ours[: len(theirs)] == pytest.approx(theirs, abs=1e-6)
    model.save(tmp_path / "ours")
    loaded = create("bert", model.options.model_dump())
    loaded.load(tmp_path / "ours")
    assert loaded.predict(rows) == pytest.approx(model.predict(rows))
    with pytest.raises(RxnError, match="is a bert model, not t5"):
        create("t5").fit(rows, None, Context(pretrained=str(tmp_path / "theirs")))
    with pytest.raises(RxnError, match="is not a bundle, a model's folder"):
        create("bert").fit(rows, None, Context(pretrained=str(tmp_path)))


def test_a_temperature_far_from_those_tried_is_as_new_as_a_reagent():
    model = fitted("frequent", {}, screen.rows().with_columns(temperature_c=25.0))
    asked = screen.rows()[[0] * 3].with_columns(temperature_c=pl.Series([None, 23.0, 120.0]))
    assert model.seen.novelty(Trials.stated(asked)).new_reagent.tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("name", "options"), [("bert", NETWORK), ("t5", NETWORK), ("ensemble", {"members": "perceptrons", "rehearsals": 1})]
)
def test_networks_learn_the_rule_in_bfloat16_too(name, options, monkeypatch):
    monkeypatch.setattr(loop, "has_bf16", lambda _: True)
    rows = screen.rows().sample(fraction=1, shuffle=True, seed=0)
    predicted = fitted(name, options, rows[40:]).predict(rows[:40])
    assert r_squared(rows["yield_percent"][:40].to_numpy(), predicted) > 0.5
