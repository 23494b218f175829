"""What pupils and parents read."""

from kaopu.core.phrases import Phrases

phrase = Phrases("kaopu.apps.recite")
