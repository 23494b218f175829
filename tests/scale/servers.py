"""Throwaway servers on loopback, for tests and benchmarks."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

# The tests that run on both databases by default. KAOPU_TEST_POSTGRES=all takes every one that can.
CONFORMANCE = (
    "tests/store/",
    "tests/runtime/test_effects.py",
    "tests/runtime/test_chat.py",
    "tests/runtime/test_knowledge.py",
    "tests/runtime/test_memory.py",
    "tests/memory/test_recall.py",
    "tests/server/test_api.py",
    "tests/server/test_idempotency.py",
    "tests/server/test_console.py",
    "tests/apps/teller/test_teller.py",
    "tests/apps/recite/test_records.py",
    "tests/apps/recite/test_growth.py",
)
PASSWORD = "throwaway-7f3a"


def runs_on_both(test):
    chosen = os.environ.get("KAOPU_TEST_POSTGRES") == "all" or test.nodeid.startswith(CONFORMANCE)
    return chosen and not (test.get_closest_marker("sqlite") or test.get_closest_marker("postgres"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def postgres_programs():
    """The folder of PostgreSQL's programs, which Debian keeps off the path."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(found).resolve().parent if found else None


class Postgres:
    def __init__(self, *, durable=True):
        self.port, self._numbers, self._durable = free_port(), itertools.count(), durable
        self._programs = postgres_programs()
        if not self._programs:
            raise FileNotFoundError("PostgreSQL is not installed (Debian: apt-get install postgresql).")
        self._user = {"user": "nobody"} if os.geteuid() == 0 else {}  # it refuses to run as root

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="kaopu-postgres-"))
        if self._user:
            shutil.chown(self._folder, "nobody")
        self._create()
        self.start()
        return self

    def _create(self):
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self._folder / "password", "nobody")
        options = ["--pgdata=data", "--username=kaopu", "--auth=password", "--pwfile=password", "--no-sync"]
        self._run("initdb", *options, "--encoding=UTF8", "--locale=C")

    def _run(self, program, *options):
        command = [self._programs / program, *options]
        subprocess.run(command, cwd=self._folder, check=True, stdout=subprocess.DEVNULL, **self._user)

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        import psycopg

        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        command = [
            self._programs / "postgres",
            *options,
            *([] if self._durable else ["-F", "--autovacuum=off"]),
        ]
        with (self._folder / "log").open("a") as log:
            self._process = subprocess.Popen(command, cwd=self._folder, stderr=log, **self._user)
        while self._process.poll() is None:
            try:
                return self.sql("SELECT 1")
            except psycopg.OperationalError:
                time.sleep(0.05)
        raise RuntimeError((self._folder / "log").read_text())

    def crash(self):
        """Stop with no checkpoint, so that the next start recovers from the log."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def url(self, name="postgres"):
        return f"postgresql://kaopu:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def sql(self, statement):
        return sql(self.url(), statement)

    @contextmanager
    def database(self, template="template1"):
        name = f"kaopu_{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name} TEMPLATE {template}")
        try:
            yield self.url(name)
        finally:
            self.sql(f"DROP DATABASE {name} WITH (FORCE)")


class Standby(Postgres):
    """A streaming replica of a running server, as it is on entry and from then on."""

    def __init__(self, primary):
        super().__init__(durable=False)
        self._primary = primary

    def _create(self):
        options = ["--pgdata=data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
        self._run("pg_basebackup", *options, f"--dbname={self._primary.url()}")

    def is_level(self):
        ((position,),) = self._primary.sql("SELECT pg_current_wal_flush_lsn()")
        return self.sql(f"SELECT pg_last_wal_replay_lsn() >= '{position}'") == [(True,)]


class PgBouncer:
    """A pooler in front of the database at `url`, with these settings."""

    def __init__(self, url, **settings):
        self._far, self._port, self._settings = urlsplit(url).port, free_port(), settings
        self.url = url.replace(f":{self._far}/", f":{self._port}/")
        self._program = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")
        if not self._program:
            raise FileNotFoundError("PgBouncer is not installed (Debian: apt-get install pgbouncer).")

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="kaopu-pgbouncer-"))
        self._folder.chmod(0o755)
        (self._folder / "users").write_text(f'"kaopu" "{PASSWORD}"\n')
        where = {"listen_addr": "127.0.0.1", "listen_port": self._port, "unix_socket_dir": ""}
        settings = {**where, "auth_type": "plain", "auth_file": "users", **self._settings}
        lines = ["[databases]", f"* = host=127.0.0.1 port={self._far}", "[pgbouncer]"]
        lines += [f"{name} = {value}" for name, value in settings.items()]
        (self._folder / "ini").write_text("\n".join(lines))
        user = {"user": "nobody"} if os.geteuid() == 0 else {}  # it refuses to run as root
        self._process = subprocess.Popen(
            [self._program, "ini"], cwd=self._folder, stderr=subprocess.PIPE, **user
        )
        if not any(b"process up" in line for line in self._process.stderr):
            raise RuntimeError("PgBouncer did not start.")
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.communicate()
        shutil.rmtree(self._folder)


def sql(url, statement, *values):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else None


def stored(url):
    """All that a database holds: SQLite's files, or PostgreSQL's rows."""
    if url.startswith("sqlite"):
        path = Path(url.removeprefix("sqlite:///"))
        return b"".join(file.read_bytes() for file in path.parent.glob(f"{path.name}*"))
    tables = sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    rows = sql(url, " UNION ALL ".join(f"SELECT t::text FROM {table} t" for (table,) in tables))
    return "\n".join(row for (row,) in rows).encode()


class Wire:
    """A way to a PostgreSQL server that can be cut, or can lose the answer to one statement."""

    def __init__(self, url):
        self._far, self._open = urlsplit(url).port, set()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{self._far}/", f":{self._listener.getsockname()[1]}/")
        self.is_cut, self.lose_answer_to = False, None

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.cut()
        _hang_up(self._listener)

    def cut(self):
        self.is_cut = True
        _hang_up(*self._open)

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                try:
                    far = socket.create_connection(("127.0.0.1", self._far))
                except OSError:
                    near.close()
                    continue
                self._open |= {near, far}
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, target):
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while not self.is_cut and (data := source.recv(65536)):
                if self.lose_answer_to and self.lose_answer_to(data):
                    self.lose_answer_to = None
                    source.shutdown(socket.SHUT_RDWR)
                target.sendall(data)
        self._open -= {source, target}
        _hang_up(source, target)


def _hang_up(*ends):
    for end in ends:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
        end.close()


class Redis:
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        if not shutil.which("redis-server"):
            raise FileNotFoundError("Redis is not installed (Debian: apt-get install redis-server).")

    def __enter__(self):
        import redis

        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, cwd=tempfile.gettempdir())
        if not any(b"eady to accept connections" in line for line in self._process.stdout):
            raise RuntimeError("Redis did not start.")
        self.client = redis.from_url(self.url)
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self.client.close()
        self._process.kill()
        self._process.wait()
        self._process.stdout.close()


def for_tests(server, **options):
    """Where its program is absent the test is skipped, but in CI it fails."""
    import pytest

    try:
        return server(**options)
    except FileNotFoundError as error:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(error))
