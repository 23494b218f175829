import subprocess
import sys
from importlib.metadata import version

import typer
from typer.testing import CliRunner

from kaopu.cli import COMMANDS, app

HEAVY = {"pydantic", "sqlalchemy", "fastapi", "numpy", "rich", "yaml", "openai", "httpx2", "kaopu.runtime"}
ASK_EACH = """
import sys
from kaopu.cli import app
for words in sys.argv[1:]:
    assert app([*words.split(), "--help"], standalone_mode=False) == 0
print(*sys.modules, file=sys.stderr)
"""


def commands(group, above=""):
    yield above
    for name in group.list_commands(None) if hasattr(group, "commands") else ():
        yield from commands(group.get_command(None, name), f"{above} {name}".strip())


def test_no_commands_help_loads_a_heavy_module():
    names = list(commands(typer.main.get_command(app)))
    done = subprocess.run(
        [sys.executable, "-c", ASK_EACH, *names], capture_output=True, text=True, check=True
    )
    assert done.stdout.count("Usage:") == len(names) > 20
    assert not HEAVY & set(done.stderr.split())


def test_the_manual_names_every_command(request):
    manual = (request.config.rootpath / "docs/commands.md").read_text("utf-8")
    assert [name for name in COMMANDS if f"`{name}" not in manual] == []


def test_it_tells_its_version():
    assert CliRunner().invoke(app, ["--version"]).output == f"kaopu {version('kaopu')}\n"
