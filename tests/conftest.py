import os
import signal
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

import rxnpkg
from tests import generated

# Set before anything imports an S3 client, which would otherwise ask the cloud's metadata address.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ.pop("RAY_ADDRESS", None)
# Lets Ray's workers import what the tests define.
os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])
_home = tempfile.TemporaryDirectory(prefix="rxn-tests-")
os.environ["RXN_HOME"] = _home.name
# A shell starts background jobs with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def cluster():
    """The one Ray cluster of the suite: the product's own private one, on loopback."""
    from rxnpkg.cluster import runtime

    runtime.connect(num_cpus=4)


@pytest.fixture(scope="session")
def shared():
    """Other people's data, which the project does not carry."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the sample files in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def suzuki_dataset(tmp_path_factory):
    """The folder of a prepared dataset of generated Suzuki couplings."""
    folder = tmp_path_factory.mktemp("suzuki")
    generated.suzuki().write_csv(folder / "generated.csv")
    rxnpkg.prepare(folder / "generated.csv", out=folder / "dataset")
    return folder / "dataset"


@pytest.fixture(scope="session")
def condition_model(suzuki_dataset):
    out = suzuki_dataset.parent / "conditions"
    small = {"classifier_options": {"width": 32, "buckets": 1021, "batch_size": 16}}
    rxnpkg.train(suzuki_dataset, task="conditions", out=out, option=small)
    return out


@pytest.fixture(scope="session")
def yield_model(suzuki_dataset):
    out = suzuki_dataset.parent / "yields"
    rxnpkg.train(suzuki_dataset, task="yield", out=out, model="xgboost")
    return out
