from .agent import recitation as recitation
from .grading import Grade as Grade, Line as Line, Mistake as Mistake, grade as grade
from .library.texts import Text as Text, curriculum as curriculum
from .web import app as app
