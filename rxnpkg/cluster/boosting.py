"""XGBoost on Ray Train: each worker holds a share of the rows, and all grow the same trees."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from rxnpkg.cluster import runtime
from rxnpkg.cluster.crew import Crew, Report

if TYPE_CHECKING:
    from xgboost import Booster


def boost(crew: Crew, params: dict[str, Any], features: Any, labels: np.ndarray, rounds: int) -> "Booster":
    """What `xgboost.train` does with a dense or CSR matrix. Every row counts once."""
    runtime.connect()
    import ray
    import xgboost

    # Ray Data would drop the rows that do not divide evenly, and has no sparse matrices.
    count = crew.workers.count
    shares = [ray.put((features[rank::count], labels[rank::count])) for rank in range(count)]
    return xgboost.Booster(model_file=crew.do(partial(_grow, params, shares, rounds)))


def _grow(params: dict[str, Any], shares: list[Any], rounds: int, rank: int, report: Report) -> bytearray:
    import ray
    import xgboost

    return xgboost.train(params, xgboost.DMatrix(*ray.get(shares[rank])), rounds).save_raw()
