"""XGBoost on Ray Train: each worker holds a share of the rows, and all grow the same trees."""

from typing import TYPE_CHECKING, Any

import numpy as np

from rxnpkg.cluster import runtime
from rxnpkg.cluster.resources import Workers
from rxnpkg.cluster.trainer import run_workers

if TYPE_CHECKING:
    from xgboost import Booster


def boost(workers: int, params: dict[str, Any], features: Any, labels: np.ndarray, rounds: int) -> "Booster":
    """What `xgboost.train` does with a dense or CSR matrix. Every row counts once."""
    runtime.connect()
    import ray
    import xgboost
    from ray.train.xgboost import XGBoostTrainer

    # Ray Data would drop the rows that do not divide evenly, and has no sparse matrices.
    shares = [ray.put((features[rank::workers], labels[rank::workers])) for rank in range(workers)]
    config = {"params": params, "rounds": rounds, "shares": shares}
    return xgboost.Booster(model_file=run_workers(XGBoostTrainer, "xgboost", Workers(workers), _worker, config))


def _worker(config: dict[str, Any]) -> bytearray:
    import ray.train
    import xgboost

    features, labels = ray.get(config["shares"][ray.train.get_context().get_world_rank()])
    return xgboost.train(config["params"], xgboost.DMatrix(features, labels), config["rounds"]).save_raw()
