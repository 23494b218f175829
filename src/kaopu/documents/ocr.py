"""Reading text in a picture: the protocol, and RapidOCR behind it."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Protocol

from kaopu.core.errors import require
from kaopu.documents.sheet import Span

if TYPE_CHECKING:
    from PIL.Image import Image

UNDER_A_SEAL = 0.8  # the most confidence that text has there, since a wrong digit can score 0.9


class Ocr(Protocol):
    """Anything that finds text in a picture: a local engine, a hosted service or a vision model."""

    def read(self, image: Image) -> Sequence[Span]:
        """The lines of text in an RGB image, in any order, placed in pixels. It runs in a worker thread."""


class RapidOcr:
    """RapidOCR on the CPU, with the models that come in its wheel. `threads` is per page; -1 uses every core."""

    def __init__(self, threads: int = -1) -> None:
        self._threads = threads
        self._lock = threading.Lock()  # the engine keeps a call's options on itself

    @cached_property
    def _engine(self) -> Any:
        require("onnxruntime", "ocr")
        settings = {
            "Global.log_level": "error",
            "EngineConfig.onnxruntime.intra_op_num_threads": self._threads,
        }
        return require("rapidocr", "ocr").RapidOCR(params=settings)

    def read(self, image: Image) -> list[Span]:
        import numpy as np

        with self._lock:
            engine = self._engine
            pixels = np.array(image)[:, :, ::-1].copy()
            seals = _wipe_seals(pixels)
            boxes = getattr(engine(pixels, use_det=True, use_cls=False, use_rec=False), "boxes", None)
            if boxes is None or not len(boxes):
                return []
            # The engine would turn each line by itself, and so can read 600 as 009. The page turns as one.
            boxes = _aligned(boxes)
            lengths = np.linalg.norm(boxes[:, 1] - boxes[:, 0], axis=1)
            longest = [_crop(pixels, boxes[at]) for at in np.argsort(-lengths)[:12]]
            starts = [crop[:, : 4 * len(crop)] for crop in longest]
            votes = engine.cls_and_rotate(starts)[1].cls_res
            if sum(score if label == "180" else -score for label, score in votes) > 0:
                boxes = np.roll(boxes, 2, axis=1)
            read = engine.recognize_txt([_crop(pixels, box) for box in boxes])
        spans = []
        for box, text, score in zip(boxes, read.txts, read.scores, strict=True):
            (left, top), (right, bottom) = box.min(axis=0), box.max(axis=0)
            sealed = any(left < x + w and x < right and top < y + h and y < bottom for x, y, w, h in seals)
            if text.strip() and score >= 0.5:
                a, b, c, d = ((float(x), float(y)) for x, y in box)
                spans.append(
                    Span(text.strip(), (a, b, c, d), min(float(score), UNDER_A_SEAL if sealed else 1))
                )
        return spans


@cache
def default_ocr() -> RapidOcr:
    return RapidOcr()


def _aligned(boxes: Any) -> Any:
    """Renumbers each box's corners so that its first edge runs the way that most of the text does."""
    import numpy as np

    corners = boxes[:, :, 0] + 1j * boxes[:, :, 1]
    edges = np.roll(corners, -1, axis=1) - corners
    way = np.sqrt((edges**2).sum())  # squared, opposite edges point the same way, and long ones count most
    first = (edges / (np.abs(edges) + 1e-6) * way.conjugate()).real.argmax(axis=1)
    return np.array([np.roll(box, -at, axis=0) for box, at in zip(boxes, first, strict=True)])


def _crop(pixels: Any, box: Any) -> Any:
    import numpy as np

    cv2 = require("cv2", "ocr")
    width, height = (max(int(np.linalg.norm(box[side] - box[0])), 1) for side in (1, 3))
    target = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    matrix = cv2.getPerspectiveTransform(box.astype(np.float32), target)
    crop = cv2.warpPerspective(
        pixels, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    return np.ascontiguousarray(np.rot90(crop)) if height > 1.8 * width else crop


def _wipe_seals(pixels: Any) -> list[tuple[int, int, int, int]]:
    """Shows only the red channel where there is a red seal, and gives each seal's x, y, width and height.

    Red ink is white in that channel and black print stays black. The rest keeps its colour, because the
    labels of a Chinese invoice are red too.
    """
    import numpy as np

    cv2 = require("cv2", "ocr")
    blue, green, red = (pixels[::2, ::2, channel].astype(np.int16) for channel in range(3))
    ink = ((red > 140) & (red - np.maximum(blue, green) > 50) & (green - blue < 28)).astype(np.uint8)
    side = min(ink.shape)
    for rule in ((1, side // 6 + 1), (side // 8 + 1, 1)):  # a form's red rules would join a seal to the page
        ink -= cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones(rule, np.uint8)) & ink
    parts = cv2.connectedComponentsWithStats(cv2.dilate(ink, np.ones((3, 3), np.uint8)))[2][1:, :4]
    seals = [
        (2 * x, 2 * y, 2 * w, 2 * h)
        for x, y, w, h in parts.tolist()
        if min(w, h) > 0.055 * side and max(w, h) < min(0.6 * side, 3 * min(w, h))
    ]
    for x, y, w, h in seals:
        patch = pixels[y : y + h, x : x + w]
        paper = max(float(np.percentile(patch[:, :, 2], 75)), 1)
        # Ink is a little darker than paper even in red, so the lighter greys are lifted to the paper's.
        patch[:] = np.minimum(patch[:, :, 2:] * 1.25, paper).astype(np.uint8)
    return seals
