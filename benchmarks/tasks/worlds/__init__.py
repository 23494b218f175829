"""Four invented help desks. Standard library only, so that any environment can import them."""

from .base import Rejected, World
from .clinic import Clinic
from .library import Library
from .office import Office
from .shop import Shop

__all__ = ["WORLDS", "Rejected", "World"]

WORLDS: dict[str, type[World]] = {world.name: world for world in (Shop, Clinic, Office, Library)}
