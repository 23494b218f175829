from .confinement import confined as confined
from .content import Content as Content, Limits as Limits, Page as Page, Unreadable as Unreadable
from .extraction import extract as extract
from .fields.result import (
    Check as Check,
    Extraction as Extraction,
    Field as Field,
    explain as explain,
    to_csv as to_csv,
)
from .fields.schemas import (
    Contract as Contract,
    Declaration as Declaration,
    Goods as Goods,
    Invoice as Invoice,
    LineItem as LineItem,
)
from .fields.slots import Label as Label
from .ocr import Ocr as Ocr, RapidOcr as RapidOcr
from .read import SUFFIXES as SUFFIXES, read_bytes as read_bytes, read_file as read_file
from .sheet import Span as Span
from .sources import picture as picture
from .text import decode as decode
from .uploads import extract_upload as extract_upload
