"""XGBoost on Ray Train: each worker holds a share of the rows, and all grow the same trees."""

import logging
import uuid
from typing import TYPE_CHECKING, Any

import numpy as np

from rxnpkg import storage
from rxnpkg.cluster import runtime
from rxnpkg.errors import RxnError

if TYPE_CHECKING:
    from xgboost import Booster

log = logging.getLogger(__name__)

_RESTARTS = 3  # after a lost worker or node


def boost(workers: int, params: dict[str, Any], features: Any, labels: np.ndarray, rounds: int) -> "Booster":
    """What `xgboost.train` does with a dense or CSR matrix. Every row counts once."""
    runtime.connect()
    import ray
    import xgboost
    from ray.train import FailureConfig, RunConfig, ScalingConfig, TrainingFailedError
    from ray.train.xgboost import XGBoostTrainer

    runtime.quieten()
    log.info("Training xgboost on Ray Train: %d workers", workers)
    # Ray Data would drop the rows that do not divide evenly, and has no sparse matrices.
    shares = [ray.put((features[rank::workers], labels[rank::workers])) for rank in range(workers)]
    trainer = XGBoostTrainer(
        _worker,
        train_loop_config={"params": params, "rounds": rounds, "shares": shares},
        scaling_config=ScalingConfig(num_workers=workers),
        run_config=RunConfig(
            name=f"xgboost-{uuid.uuid4().hex[:8]}",
            storage_path=str(storage.scratch() / "logs"),
            failure_config=FailureConfig(max_failures=_RESTARTS),
        ),
    )
    try:
        return xgboost.Booster(model_file=trainer.fit().return_value)
    except TrainingFailedError as error:
        raise RxnError(f"Training xgboost failed: {str(error).strip().splitlines()[-1]}") from error


def _worker(config: dict[str, Any]) -> bytearray:
    import ray.train
    import xgboost

    features, labels = ray.get(config["shares"][ray.train.get_context().get_world_rank()])
    return xgboost.train(config["params"], xgboost.DMatrix(features, labels), config["rounds"]).save_raw()
