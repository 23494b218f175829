"""Chat models behind HTTP APIs, and what to do when one fails."""

from kaopu.models.model import Model
from kaopu.models.prices import Prices

__all__ = ["Model", "Prices"]
