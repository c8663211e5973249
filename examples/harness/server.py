"""Runs a web server in a session of its own, on a loopback port of its own."""

import os
import re
import signal
import socket
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from examples.harness.comparison import compare
from examples.harness.outcome import CheckError, Log, eventually, require

LOOPBACK = "127.0.0.1"


def free_port() -> int:
    """Returns a port that is free for both TCP and UDP."""
    while True:
        with socket.socket() as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
            tcp.bind((LOOPBACK, 0))
            with suppress(OSError):
                udp.bind(tcp.getsockname())
                return int(tcp.getsockname()[1])


def read_proc(pid: int, name: str) -> str:
    """Returns nothing if the process is gone."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    return ""


class Server(ABC):
    """Shows what it parsed under /echo, and stores what is PUT under /uploads."""

    CONFIGURATION: Path
    """A template, in which @PORT@, @SITE@ and @FOLDER@ are filled in."""
    VARYING: str
    """Matches what differs from run to run in the error log."""

    def __init__(self, build: Path, placement: str, site: Path) -> None:
        self.build = build
        self.site = site
        self.folder = Path(tempfile.mkdtemp(dir=site))
        self.folder.chmod(0o755)
        (self.folder / "uploads").mkdir()
        (self.folder / "uploads").chmod(0o777)
        self.log = Log(self.folder / "mvx.log")
        self.port = free_port()
        self.environment = self.log.environment(placement)
        # Monitors, followers and upgraded masters all stay in this session.
        self.session: int | None = None

        self.configuration = self.folder / self.CONFIGURATION.name
        self.configuration.write_text(
            self.CONFIGURATION.read_text()
            .replace("@PORT@", str(self.port))
            .replace("@SITE@", str(site))
            .replace("@FOLDER@", str(self.folder))
        )
        (self.folder / "error.log").touch()

    @abstractmethod
    def start(self) -> None:
        """Sets `session`, and returns when the server is ready."""

    @abstractmethod
    def reload(self) -> None:
        """Returns when the new configuration has taken over."""

    @abstractmethod
    def stop(self) -> None:
        """Requires that nothing has crashed."""

    def processes(self) -> list[int]:
        def belongs(pid: int) -> bool:
            fields = read_proc(pid, "stat").rpartition(")")[2].split()
            return bool(fields) and fields[0] != "Z" and int(fields[3]) == self.session

        return list(filter(belongs, map(int, filter(str.isdigit, os.listdir("/proc")))))

    def errors(self) -> list[str]:
        """Returns the error log without what differs from run to run."""
        text = (self.folder / "error.log").read_text(errors="replace")
        varying = [self.VARYING, re.escape(str(self.folder)), f":{self.port}"]
        return re.sub("|".join(varying), "", text, flags=re.MULTILINE).splitlines()

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Requires that no process raises an alarm, crashes or stays behind."""
        try:
            self.start()
            yield
            self.stop()
            eventually(lambda: not self.processes(), "a process outlived the server")
            require(not self.log.reports(), "there was a report")
        except (CheckError, OSError, subprocess.SubprocessError) as error:
            details = [
                f"{self.build}: {error}",
                self.log.reports(),
                *self.errors()[-5:],
            ]
            raise CheckError("\n".join(filter(None, details))) from error
        finally:
            for pid in self.processes():
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)


@dataclass
class Scenario:
    name: str
    run: Callable[[Server], Iterator[str]]
    """Yields what it has observed."""
    least_gates: int
    """More than would run if the parser that it is about were left out."""

    def compare(self, kind: type[Server], folder: Path, site: Path) -> None:
        def observe(build: Path, placement: str) -> tuple[list[str], int]:
            server = kind(build, placement, site)
            with server.serving():
                replies = list(self.run(server))
            return replies + sorted(server.errors()), server.log.gates()

        compare(self.name, observe, folder, self.least_gates)
