"""What is remembered of a user across chats: a stream of events, a profile, and episodes. See docs/memory.md."""

from kaopu.core.memory import Memory

from .memories import Memories
from .turns import Turn
from .user import Change, UserMemory

__all__ = ["Change", "Memories", "Memory", "Turn", "UserMemory"]
