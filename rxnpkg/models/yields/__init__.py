"""Models that predict a yield."""

from typing import Any

# Name: class, and the options that the name implies.
MODELS: dict[str, tuple[str, dict[str, Any]]] = {}
