"""Self-contained HTML reports. Templates escape every value, so users' text stays text."""

import base64
import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TEMPLATES = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined)


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(**values)


def picture(figure: "Figure") -> str:
    """A figure as the `src` of an `<img>`."""
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130, bbox_inches="tight")
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
