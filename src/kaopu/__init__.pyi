from .core.errors import (
    ConfigError as ConfigError,
    Fault as Fault,
    InputError as InputError,
    KaopuError as KaopuError,
    Kind as Kind,
    NeedsReview as NeedsReview,
    NotFound as NotFound,
    NotOwner as NotOwner,
    Refused as Refused,
    StoreError as StoreError,
)
from .core.messages import Image as Image
from .core.outcomes import (
    Answer as Answer,
    Confirm as Confirm,
    Failed as Failed,
    Field as Field,
    Outcome as Outcome,
    Pending as Pending,
    Question as Question,
    Status as Status,
    Unsettled as Unsettled,
)
from .core.phrases import Language as Language, Phrases as Phrases
from .core.stream import Calling as Calling, Delta as Delta, Retracted as Retracted
from .models import Model as Model
from .runtime.agent import Agent as Agent, Orchestrator as Orchestrator
from .runtime.chat import Chat as Chat
from .runtime.runtime import Runtime as Runtime
from .tools import (
    Call as Call,
    Context as Context,
    Flow as Flow,
    Grounded as Grounded,
    effect as effect,
    tool as tool,
    workflow as workflow,
)
