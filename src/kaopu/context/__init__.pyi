from .compression import Compressed as Compressed, compress as compress
from .pins import Revision as Revision, revise as revise
from .render import (
    Item as Item,
    Pin as Pin,
    RenderedPins as RenderedPins,
    Summary as Summary,
    render_pins as render_pins,
    render_summary as render_summary,
)
from .slots import ContextPolicy as ContextPolicy
from .summariser import summarise as summarise
from .tokens import clip as clip, count_tokens as count_tokens, token_counter as token_counter
