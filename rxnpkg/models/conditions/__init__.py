"""Models that rank reaction conditions."""

from typing import Any

GNNS = ("nfp", "ggnn", "mpnn", "weave", "rgat", "rgcn", "rsgcn")

# Name: class, and the options that the name implies.
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "ensemble": (f"{__name__}.ensemble:Ensemble", {}),
    **{name: (f"{__name__}.neural:GraphClassifier", {"encoder": name}) for name in GNNS},
    "mlp": (f"{__name__}.neural:FingerprintClassifier", {}),
    "xgboost": (f"{__name__}.boosted:Boosted", {}),
    "neighbours": (f"{__name__}.neighbours:Neighbours", {}),
    "frequent": (f"{__name__}.frequent:Frequent", {}),
}
