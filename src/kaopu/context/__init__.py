"""Token counts, pinned constraints and compression. Each works alone, on plain text and message lists."""

from kaopu.context.tokens import clip, count_tokens, token_counter

__all__ = ["clip", "count_tokens", "token_counter"]
