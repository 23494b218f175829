"""A registry of skills that gives a request the right few. See docs/skills.md."""

from .choice import Choice, Match, Matches
from .index import SkillIndex
from .linting import Confusion, lint
from .loading import BadSkills, load_skills
from .skill import Skill

__all__ = [
    "BadSkills",
    "Choice",
    "Confusion",
    "Match",
    "Matches",
    "Skill",
    "SkillIndex",
    "lint",
    "load_skills",
]
