"""What users' programs can be written against: public names, their methods and parameters, routes and commands."""

import inspect
import re
from importlib import import_module
from pathlib import Path

from typer.main import get_command

PACKAGES = """kaopu kaopu.acceptance kaopu.apps.recite kaopu.apps.teller kaopu.context kaopu.documents kaopu.evidence
    kaopu.forms kaopu.memory kaopu.models kaopu.planning kaopu.search kaopu.server kaopu.skills kaopu.store
    kaopu.store.archive kaopu.testing kaopu.tools kaopu.tools.adapter kaopu.tools.mcp"""


def is_ours(value):
    return (inspect.isclass(value) or inspect.isroutine(value)) and str(
        getattr(value, "__module__", "")
    ).startswith("kaopu")


def parameters(value):
    if inspect.isclass(value) and issubclass(value, BaseException):
        value = value.__init__
    if (
        not (is_ours(value) and callable(value))
        or getattr(value, "_is_protocol", False)
        or hasattr(value, "__members__")
    ):
        return []
    return [name for name in inspect.signature(value).parameters if name != "self"]


def names():
    seen = set()
    for package in map(import_module, PACKAGES.split()):
        for name in sorted(package.__all__):
            value, path = getattr(package, name), f"{package.__name__}.{name}"
            yield path, parameters(value)
            if inspect.isclass(value) and value not in seen:
                seen.add(value)
                own = (base for base in value.__mro__ if is_ours(base))
                for member in sorted({member for base in own for member in vars(base)}):
                    found = getattr(value, member, None)
                    if not member.startswith(("_", "model_")) and (
                        is_ours(found) or isinstance(found, property)
                    ):
                        yield f"{path}.{member}", parameters(found)


def commands(command=None, path="$ kaopu"):
    from kaopu.cli import app

    command = command or get_command(app)
    yield path, [name for option in command.params for name in option.opts if name.startswith("-")]
    for name in command.list_commands(None) if hasattr(command, "list_commands") else ():
        yield from commands(command.get_command(None, name), f"{path} {name}")


def routes(openapi):
    for path, methods in openapi["paths"].items():
        for method, route in methods.items():
            yield f"{method.upper()} {path}", [given["name"] for given in route.get("parameters", ())]


def promised(openapi):
    """The part that the manual mentions. The rest may change."""
    manual = " ".join(page.read_text("utf-8") for page in (Path(__file__).parents[2] / "docs").glob("*.md"))
    code = " ".join(re.findall(r"```.*?```|`.*?`", manual, re.S))
    words = set(re.findall(r"\w+", code))

    def is_mentioned(home, name):
        return name in words if home in PACKAGES.split() else re.search(rf"\.{name}\b|`{name}[`(]", code)

    return {
        name: " ".join(word for word in takes.split() if word in words) if name.startswith("kaopu") else takes
        for name, takes in surface(openapi).items()
        if not name.startswith("kaopu") or is_mentioned(*name.rsplit(".", 1))
    }


def surface(openapi):
    """Each name, with the names that it takes."""
    return {name: " ".join(takes) for name, takes in (*names(), *commands(), *routes(openapi))}
