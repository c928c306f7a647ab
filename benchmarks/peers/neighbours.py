"""RDKit's search for each query's 30 nearest. Prints the seconds: neighbours.py FILE QUERIES

FILE holds packed 2,048-bit fingerprints, of which the first are the queries. Loading them is not timed.
"""

import sys
import time

import numpy as np
from rdkit import DataStructs

count = int(sys.argv[2])
prints = [DataStructs.CreateFromBinaryText(row.tobytes()) for row in np.load(sys.argv[1])]
queries, library = prints[:count], prints[count:]
start = time.perf_counter()
for query in queries:
    similarities = np.array(DataStructs.BulkTanimotoSimilarity(query, library))
    np.argpartition(similarities, -30)[-30:]
print(time.perf_counter() - start)
