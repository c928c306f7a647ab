import json
import pickle

import pytest

from rxnpkg.chem.chemistry import Chemistry
from rxnpkg.chem.families import cn_kind
from rxnpkg.chem.reactions import canonical
from rxnpkg.errors import RxnError

SONOGASHIRA = """
sites:
  halide: ["[c:1]I", "[c:1]Br"]
  alkyne: ["[CH;$(C#C):2]"]
product: "[*:1]-[*:2]"
"""


@pytest.fixture(scope="module")
def chemistry():
    return Chemistry.load()


@pytest.mark.parametrize(
    ("family", "text"),
    [
        ("suzuki", "Brc1ccccc1.OB(O)c1ccncc1>>c1ccccc1-c1ccncc1"),
        ("suzuki", "Clc1ccccn1.CC1(C)OB(C=C)OC1(C)C>>C=Cc1ccccn1"),
        ("suzuki", "FC(F)(F)S(=O)(=O)Oc1ccccc1.F[B-](F)(F)C1CC1.[K+]>>c1ccccc1C1CC1"),
        ("suzuki", "Ic1ccccc1.CN1CC(=O)OB(c2ccco2)OC(=O)C1>>c1ccccc1-c1ccco1"),
        ("suzuki", "Brc1ccc(I)cc1.CB(O)O>>Cc1ccc(I)cc1"),
        ("suzuki", "Oc1ccc(Br)cn1.CB(O)O>>O=c1ccc(C)c[nH]1"),
        ("cn", "Fc1ccccc1[N+](=O)[O-].C1COCC[NH2+]1.[Cl-]>>O=[N+]([O-])c1ccccc1N1CCOCC1"),
        ("cn", "Ic1ccccc1.Cc1cc[nH]n1>>Cc1ccn(-c2ccccc2)n1"),
        ("cn", "Ic1ccccc1.Cc1cc[nH]n1>>Cc1ccnn1-c1ccccc1"),
        ("cn", "Ic1ccccc1.Oc1ccccn1>>O=c1ccccn1-c1ccccc1"),
        ("cn", "Brc1ccccc1.O=C1CCCN1>>O=C1CCCN1c1ccccc1"),
        ("cn", "Cc1ccc(cc1)S(=O)(=O)Oc1ccccc1.CN>>CNc1ccccc1"),
        ("negishi", "Brc1ccccc1.Br[Zn]CC>>CCc1ccccc1"),
        ("negishi", "Brc1ccccc1.[CH2-]C.[Zn+2].[Br-]>>CCc1ccccc1"),
        ("amide", "C[C@H](O)C(=O)O.CN>>CNC(=O)C(C)O"),
        ("amide", "CC(=O)[O-].[Na+].[NH4+].[Cl-]>>CC(N)=O"),
        ("amide", "CC(=O)O.NCCN>>O=C(NC1CCCCC1)NC1CCCCC1.CC(=O)NCCN.Cl.O"),
        ("pauson-khand", "C#CCCCC=C>>O=C1C=C2CCCC2C1"),
        ("pauson-khand", "C#Cc1ccccc1.C=C.[C-]#[O+]>>O=C1CCC=C1c1ccccc1"),
        ("other", "CC(=O)Cl.CN>>CNC(C)=O"),
        ("other", "BrCc1ccccc1.CN>>CNCc1ccccc1"),
        ("other", "Brc1ccccc1.N#C[Zn]C#N>>N#Cc1ccccc1"),
        ("other", "Brc1ccccc1.C=CB(O)O>>CCc1ccccc1"),
        ("other", "Brc1ccccc1C.CN>>CNc1ccc(C)cc1"),
    ],
)
def test_a_template_must_rebuild_the_product(chemistry, family, text):
    assert chemistry.read(text).match.family == family


@pytest.mark.parametrize(
    ("substrates", "products"),
    [
        (["Clc1cc(Br)cc(I)c1", "CB(O)O"], ["Cc1cc(Cl)cc(Br)c1", "Cc1cc(Cl)cc(I)c1", "Cc1cc(Br)cc(I)c1"]),
        (
            ["Brc1ccccc1", "NCc1cc(N)cc(C(N)=O)c1"],
            [
                "c1ccccc1NCc1cc(N)cc(C(N)=O)c1",
                "NCc1cc(Nc2ccccc2)cc(C(N)=O)c1",
                "NCc1cc(N)cc(C(=O)Nc2ccccc2)c1",
            ],
        ),
        (["Brc1ccc(Br)cc1", "CB(O)O", "ClCCl"], ["Cc1ccc(Br)cc1"]),
        (["C[C@H](O)C(=O)O", "C[C@H](N)CC.Cl"], ["C[C@H](O)C(=O)N[C@@H](C)CC"]),
        (["C/C=C/B(O)O", "Brc1ccccc1"], ["C/C=C/c1ccccc1"]),
        (["C/C=C\\Br", "OB(O)/C=C/CC"], ["C/C=C\\C=C\\CC"]),
        (["CC[C@H](C)B(O)O", "Brc1ccccc1"], ["CC[C@H](C)c1ccccc1"]),
        (["CCO", "CCC"], []),
    ],
)
def test_proposals_come_most_reactive_first(chemistry, substrates, products):
    assert [proposal.product for proposal in chemistry.propose(substrates)] == list(map(canonical, products))


def test_cn_kinds():
    kinds = [cn_kind(metals) for metals in (["CuI", "Pd(OAc)2"], ["NiCl2"], ["Cu2O"], [])]
    assert kinds == ["Buchwald-Hartwig", "Buchwald-Hartwig", "Ullmann", "SNAr"]


def test_a_users_family_travels_without_its_file(tmp_path):
    path = tmp_path / "sonogashira.yaml"
    path.write_text(SONOGASHIRA)
    chemistry = Chemistry.load([path, "suzuki"])
    assert chemistry.family(str(path)).slots == ("halide", "alkyne")
    path.unlink()
    additions = json.loads(json.dumps(chemistry.additions()))
    for restored in (Chemistry.load(additions=[additions]), pickle.loads(pickle.dumps(chemistry))):
        assert restored.read("C#CC.Ic1ccccc1>>CC#Cc1ccccc1").match.family == "sonogashira"
    assert "sonogashira" not in Chemistry.load().families


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (SONOGASHIRA + "role: [base]", "role: Extra"),
        (SONOGASHIRA + "loses: [Xx]", "not an element"),
        (SONOGASHIRA.replace("[c:1]I", "[c:1"), "not a SMARTS"),
        (SONOGASHIRA.replace("[*:2]", "[*:3]"), "atom map"),
        ("- a list", "must hold keys"),
        ("a: [", "cannot read"),
    ],
)
def test_a_bad_family_file_is_explained(tmp_path, text, reason):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(RxnError, match=reason):
        Chemistry.load([tmp_path / "bad.yaml"])
