from typing import Any

Difference = Replay = verify = Any
