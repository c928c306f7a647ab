"""Intervals for a score, from resampling the rows that it was measured on."""

from collections.abc import Callable

import numpy as np

_DRAWS = 500


def interval(score: Callable[[np.ndarray], float], groups: np.ndarray) -> dict[str, float | None]:
    """A score with its 95% interval, `None` where it is undefined.

    `score` takes a weight for each row. Rows of one group, such as a product, are drawn together, since they
    are not independent. The draws depend only on `groups`, so a difference of two scores is paired.
    """
    distinct, group = np.unique(groups, return_inverse=True)
    rng = np.random.default_rng(0)
    with np.errstate(all="ignore"):
        value = score(np.ones(len(group)))
        draws = np.array([
            score(np.bincount(rng.integers(len(distinct), size=len(distinct)), minlength=len(distinct))[group])
            for _ in range(_DRAWS)
        ])  # fmt: skip
    draws = draws[np.isfinite(draws)]
    if not np.isfinite(value) or not len(draws):
        return {"value": None, "low": None, "high": None}
    low, high = np.quantile(draws, [0.025, 0.975]).tolist()
    return {"value": float(value), "low": low, "high": high}
