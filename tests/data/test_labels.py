import polars as pl
import pytest

from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.data.labels import INCOMPLETE, UNKNOWN, LabelSpace
from rxnpkg.data.schema import DATASET
from rxnpkg.errors import RxnError

CHEMISTRY = Chemistry.load()


def table(*rows):
    return pl.DataFrame([{"family": "suzuki", "solvent": ["THF"], **row} for row in rows], schema=DATASET)


@pytest.fixture
def labels():
    common = [{"metal": ["Pd"], "ligand": []}] * 90 + [{"metal": ["Ni"], "ligand": ["dppf"]}] * 8
    return LabelSpace.fit(table(*common, {"metal": ["Co"], "ligand": []}, {"metal": ["Fe"], "ligand": []}), CHEMISTRY)


def used(labels, bins, role):
    return [name for name, on in zip(labels.bins[role], bins[labels.spans[role]], strict=True) if on]


def test_bins_stop_at_95_percent(labels):
    assert labels.bins["metal"] == ["none", "Pd", "Ni", "other"]


def test_none_rare_and_unrecorded_are_three_things(labels):
    truth = labels.encode(table(*({"metal": metal, "ligand": []} for metal in ([], ["Co"], None, ["Pd"]))))
    assert [used(labels, bins, "metal") for bins in truth.bins] == [["none"], ["other"], [], ["Pd"]]
    assert truth.recorded[:, 0].tolist() == [True, True, False, True]
    assert truth.sets.tolist() == [UNKNOWN, 2, INCOMPLETE, 0]


def test_a_mixture_uses_several_bins(labels):
    truth = labels.encode(table({"solvent": ["THF", "water"]}))
    assert used(labels, truth.bins[0], "solvent") == ["THF", "other"]


def test_temperature_is_binned_for_the_families_that_have_it():
    negishi = [{"family": "negishi", "metal": ["Pd"], "temperature_c": t} for t in (20, 25, 66, None)]
    rows = table(*negishi, {"metal": ["Pd"], "temperature_c": 100})
    labels = LabelSpace.fit(rows, CHEMISTRY)
    assert labels.bins["temperature"] == ["none", "15 to 35 °C", "55 to 75 °C", "other"]
    assert labels.encode(rows).recorded[:, -1].tolist() == [True, True, True, False, False]


def test_a_stray_molecule_is_in_no_set_but_its_row_still_counts():
    rows = table(*({"additive": additive} for additive in [[]] * 300 + [["LiCl"], ["OCCCc1ccccc1"]]))
    labels = LabelSpace.fit(rows, CHEMISTRY)
    assert labels.sets["additive"].to_list() == [[], ["LiCl"]]
    assert labels.encode(rows).sets[-1] == UNKNOWN


def test_it_survives_a_round_trip(labels, tmp_path):
    labels.save(tmp_path)
    loaded = LabelSpace.load(tmp_path)
    assert loaded.bins == labels.bins
    assert loaded.sets.equals(labels.sets)


def test_rows_without_conditions_are_refused():
    with pytest.raises(RxnError, match="too few conditions"):
        LabelSpace.fit(table({"solvent": None}), CHEMISTRY)
