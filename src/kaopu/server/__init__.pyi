from .app import create_app as create_app
from .callers import Caller as Caller, Keys as Keys
from .limits import Limits as Limits
from .problems import Problem as Problem
from .service import App as App
from .shapes import Body as Body, Reply as Reply, TaskAccepted as TaskAccepted
from .visit import Visit as Visit
