"""Pictures, opened within limits, the right way up, and no larger than OCR can use."""

from __future__ import annotations

import io
import re
from typing import TYPE_CHECKING

from kaopu.core.errors import require
from kaopu.documents.content import Limits, Unreadable

if TYPE_CHECKING:
    from PIL.Image import Image

LONGEST_SIDE = 2000

_SIGNS = {"Png": rb"\x89PNG", "Jpeg": rb"\xff\xd8\xff", "WebP": rb"RIFF....WEBP"}


def image_format(data: bytes) -> str | None:
    return next((name for name, sign in _SIGNS.items() if re.match(sign, data, re.DOTALL)), None)


def open_image(data: bytes, limits: Limits) -> Image:
    """An RGB image, turned as its EXIF says. Raises `Unreadable`."""
    pil, operations = (require(f"PIL.{module}", "documents") for module in ("Image", "ImageOps"))
    name = image_format(data)
    try:
        # Not `Image.open`, whose own pixel limit is a setting of the whole process.
        image = getattr(require(f"PIL.{name}ImagePlugin", "documents"), f"{name}ImageFile")(io.BytesIO(data))
        limits.count_pixels(image.width * image.height)
        scale = _scale(image.width, image.height)
        size = (max(round(image.width * scale), 1), max(round(image.height * scale), 1))
        image.draft("RGB", size)
        # Each step at full size is a copy, of 400 MB at the limit.
        if image.mode.startswith("I"):
            image = image.point(lambda level: level / 256)
        if image.mode != (mode := "RGBA" if image.has_transparency_data else "RGB"):
            image = image.convert(mode)
        image.thumbnail((max(size), max(size)))
        turned = operations.exif_transpose(image)
    except Unreadable:
        raise
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise Unreadable("damaged", "the image is damaged. Save or photograph it again.") from error
    if min(turned.size) < 16 or max(turned.size) > 40 * min(turned.size):
        raise Unreadable("empty", "the image is too small or too narrow to hold a document.")
    page: Image = pil.new("RGB", turned.size, "white")
    page.paste(turned, mask=turned if turned.mode == "RGBA" else None)
    return page


def _scale(width: int, height: int) -> float:
    return min(LONGEST_SIDE / max(width, height), 1)
