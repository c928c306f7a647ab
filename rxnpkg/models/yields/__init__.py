"""Models that predict a yield."""

from typing import Any

from rxnpkg.models.conditions import GNNS

# Name: class, and the options that the name implies.
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "ensemble": (f"{__name__}.ensemble:Ensemble", {}),
    "gp": (f"{__name__}.ensemble:Ensemble", {"members": ["process"]}),
    "bert": (f"{__name__}.text:TextRegressor", {"architecture": "bert"}),
    "t5": (f"{__name__}.text:TextRegressor", {"architecture": "t5"}),
    **{name: (f"{__name__}.graphs:GraphRegressor", {"encoder": name}) for name in GNNS},
    "xgboost": (f"{__name__}.boosted:Boosted", {}),
    "forest": (f"{__name__}.classical:Forest", {}),
    "svm": (f"{__name__}.classical:SupportVectors", {}),
    "per-condition": (f"{__name__}.per_condition:PerCondition", {}),
    "neighbours": (f"{__name__}.baselines:Neighbours", {}),
    "frequent": (f"{__name__}.baselines:Mean", {}),
}
