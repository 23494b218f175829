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


def test_a_command_ends_without_collecting_what_it_imported():
    report = "import atexit, gc; atexit.register(lambda: print(gc.get_freeze_count()))"
    script = f"{report}; from kaopu.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "--version"], capture_output=True, check=True)
    assert int(done.stdout.split()[-1]) > 0


def test_a_file_that_the_users_code_left_open_is_still_flushed(tmp_path):
    (tmp_path / "noting.py").write_text(
        "from kaopu import Agent, Answer\n"
        "notes = open('notes.txt', 'w')\n"
        "agent = Agent('noting', routes=[lambda text: Answer(str(notes.write(text)))])\n"
    )
    command = [sys.executable, "-m", "kaopu", "chat", "noting"]
    subprocess.run(command, input=b"hello", cwd=tmp_path, capture_output=True, check=True)
    assert (tmp_path / "notes.txt").read_text() == "hello"
