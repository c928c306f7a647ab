"""Chemprop's two featurizers, on a JSON list of SMILES. Prints the seconds: graphs.py FILE default|cuik"""

import json
import sys
import time
from pathlib import Path

from chemprop import featurizers
from chemprop.utils import make_mol

smiles = json.loads(Path(sys.argv[1]).read_text())
start = time.perf_counter()
if sys.argv[2] == "default":
    featurizer = featurizers.SimpleMoleculeMolGraphFeaturizer()
    for text in smiles:
        featurizer(make_mol(text))
else:
    featurizer = featurizers.CuikmolmakerMolGraphFeaturizer()
    for first in range(0, len(smiles), 192):
        featurizer(smiles[first : first + 192])
print(time.perf_counter() - start)
