import numpy as np
import pytest
import xgboost
from scipy import sparse

from rxnpkg.cluster.boosting import boost
from rxnpkg.cluster.crew import Crew
from rxnpkg.cluster.resources import Workers


def test_two_workers_grow_the_trees_of_one_from_every_row(cluster):
    rng = np.random.default_rng(0)
    features = sparse.csr_matrix(rng.integers(0, 2, (65, 6)).astype(np.float32))
    labels = features @ np.arange(6) + rng.normal(size=65)
    params = {"max_depth": 2, "base_score": 0.0}
    with Crew(Workers(2), "xgboost") as crew:
        boost(crew, params, features[:30], labels[:30], 2)
        shared = boost(crew, params, features, labels, 5)
    alone = xgboost.train(params, xgboost.DMatrix(features, labels), 5)
    assert "cover=65" in shared.get_dump(with_stats=True)[0].splitlines()[0]
    assert shared.inplace_predict(features) == pytest.approx(alone.inplace_predict(features), abs=1e-4)
