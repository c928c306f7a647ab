import io
import shutil
import tarfile

import polars as pl
import pytest

from rxnpkg.data import public
from rxnpkg.data.public import download
from rxnpkg.errors import RxnError
from rxnpkg.settings.data import Fetch


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("RXN_HOME", str(tmp_path / "home"))


def test_amide_screen_from_a_folder(shared):
    path = public.run(Fetch(name="amide-hte", source=shared / "amide-hte"))
    table = pl.read_parquet(path.path)
    assert table["id"].n_unique() == 3508
    assert set(table["class"]) == {"train", "one", "remaining", "test"}
    assert set(table.select("activator", "additive", "base").rows()) == {
        ("DCC", "HOBt", "none"),
        ("EDC.HCl", "HOBt", "DIPEA"),
        ("HBTU", "HOBt", "DIPEA"),
        *((activator, "none", "DIPEA") for activator in ("HATU", "PyBOP", "TBTU")),
    }
    assert public.run(Fetch(name="amide-hte", source="not read again")) == path


def test_a_changed_file_is_refused(shared, tmp_path):
    folder = shutil.copytree(shared / "amide-hte", tmp_path / "copy", copy_function=shutil.copyfile)
    (folder / "HATU_with_mid_splited.csv").write_text("changed")
    with pytest.raises(RxnError, match=r"HATU.* is not the published file"):
        public.run(Fetch(name="amide-hte", source=folder))
    assert not (tmp_path / "home/public").exists()


def test_the_configured_index_is_used_and_not_trusted(tmp_path, monkeypatch):
    page = tmp_path / "index/drfp"
    page.mkdir(parents=True)
    with tarfile.open(page / "drfp-0.3.7.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("drfp-0.3.7/data/tpl.csv"), io.BytesIO())
    (page / "index.html").write_text('<a href="drfp-0.3.7.tar.gz">drfp-0.3.7.tar.gz</a>')
    (tmp_path / "pip.conf").write_text(f"[global]\nindex-url = {page.parent.as_uri()}\n")
    for name in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    with pytest.raises(RxnError, match="is not the published file"):
        public.run(Fetch(name="uspto"))
    with pytest.raises(RxnError, match=r"offers no source archive of drfp 0\.0"):
        download.source_archive("drfp", "0.0", tmp_path)
