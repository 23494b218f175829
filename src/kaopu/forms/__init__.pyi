from .amounts import (
    Amount as Amount,
    AmountError as AmountError,
    Mention as Mention,
    find_amounts as find_amounts,
    parse_amount as parse_amount,
    parse_number as parse_number,
)
from .draft import Draft as Draft
from .form import Form as Form
from .routing import route_forms as route_forms
from .slots import Option as Option, Slot as Slot
