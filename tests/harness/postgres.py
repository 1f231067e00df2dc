"""A PostgreSQL server on a scratch directory and port."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from tests.harness.server import until

PASSWORD = "hunter2"


def programs() -> Path:
    """Those of the newest version that the system's packages have installed."""
    servers = Path("/usr/lib/postgresql").glob("*/bin/postgres")
    return max(servers, key=lambda path: int(path.parent.parent.name)).parent


def unused_port() -> int:
    """Below the range of outgoing connections, so that none takes it during a restart."""
    while True:
        port = 10_000 + int.from_bytes(os.urandom(2)) % 20_000
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port


class Postgres:
    """With `primary`, a standby of that one. Settings are given as keywords."""

    def __init__(self, primary: "Postgres | None" = None, **settings: str) -> None:
        self.directory = Path(tempfile.mkdtemp(prefix="sluice-postgres-"))
        self.data = self.directory / "data"
        self.port = unused_port()
        self.settings = settings
        self.numbers = itertools.count()
        self.process_options: dict[str, Any] = {"cwd": self.directory, "env": {"LANG": "C"}}
        if os.geteuid() == 0:  # It refuses to run as root.
            shutil.chown(self.directory, "postgres")
            self.process_options["user"] = "postgres"
        if primary:
            place = ("-h", primary.directory, "-p", primary.port, "-U", "admin")
            self.run("pg_basebackup", *place, "-R", "-N", "-c", "fast", "-D", self.data)
        else:
            trust = ("--auth-local=trust", "--auth-host=scram-sha-256")
            self.run("initdb", "-N", "-U", "admin", "-E", "UTF8", *trust, self.data)
        self.start()
        if not primary:
            self.sql(f"CREATE ROLE sluice LOGIN PASSWORD '{PASSWORD}'")

    def __enter__(self) -> "Postgres":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(signal.SIGQUIT)
        shutil.rmtree(self.directory)

    def run(self, program: str, *arguments: object) -> str:
        command = [str(each) for each in (programs() / program, *arguments)]
        done = subprocess.run(command, capture_output=True, text=True, **self.process_options)
        if done.returncode != 0:
            raise RuntimeError(f"{program}: {done.stderr}")
        return str(done.stdout).strip()

    def sql(self, statement: str, database: str = "postgres") -> str:
        place = ("-h", self.directory, "-p", self.port, "-U", "admin", "-d", database)
        return self.run("psql", "-XAt", *place, "-c", statement)

    def start(self) -> None:
        settings = {
            "port": self.port,
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": self.directory,
            **self.settings,
        }
        command: list[str | Path] = [programs() / "postgres", "-D", self.data]
        command += [f"--{name}={value}" for name, value in settings.items()]
        log = self.directory / "log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(command, stderr=output, **self.process_options)

        def ready() -> bool:
            if self.process.poll() is not None:
                raise RuntimeError(log.read_text())
            try:
                return bool(self.sql("SELECT 1"))
            except RuntimeError:
                return False

        until(ready, 0.02)

    def stop(self, how: signal.Signals = signal.SIGINT) -> None:
        """SIGINT is a clean stop, and SIGQUIT a crash."""
        self.process.send_signal(how)
        self.process.wait()

    def new_database(self) -> str:
        name = f"d{next(self.numbers)}"
        self.sql(f"CREATE DATABASE {name} OWNER sluice")
        return name

    def url(self, database: str, *ports: int) -> str:
        hosts = ",".join(f"127.0.0.1:{port}" for port in ports or [self.port])
        return f"postgresql://sluice:{PASSWORD}@{hosts}/{database}"
