"""Runs nginx as a daemon with two workers, on a loopback port of its own."""

import os
import re
import signal
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from outcome import TIMEOUT_S, CheckError, Log, eventually, require

LOOPBACK = "127.0.0.1"
WORKERS = 2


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


class Server:
    def __init__(self, binary: Path, placement: str, site: Path) -> None:
        self.site = site
        self.folder = Path(tempfile.mkdtemp(dir=site))
        self.folder.chmod(0o755)
        (self.folder / "uploads").mkdir()
        (self.folder / "uploads").chmod(0o777)
        self.log = Log(self.folder / "mvx.log")
        self.port = free_port()

        template = Path(__file__).with_name("nginx.conf").read_text()
        (self.folder / "nginx.conf").write_text(
            template.replace("@PORT@", str(self.port)).replace("@SITE@", str(site))
        )
        started = subprocess.run(
            [binary, "-p", self.folder, "-c", "nginx.conf", "-e", "error.log"],
            env=self.log.environment(placement),
            timeout=TIMEOUT_S,
            check=False,
        )
        require(started.returncode == 0, f"{binary} failed\n{self.log.reports()}")
        eventually(self.master, "nginx wrote no pid file")
        # Monitors, followers and upgraded masters all stay in this session.
        self.session = self.master()

    def master(self) -> int:
        with suppress(OSError, ValueError):
            return int((self.folder / "nginx.pid").read_text())
        return 0

    def processes(self) -> list[int]:
        def belongs(pid: int) -> bool:
            fields = read_proc(pid, "stat").rpartition(")")[2].split()
            return bool(fields) and fields[0] != "Z" and int(fields[3]) == self.session

        return list(filter(belongs, map(int, filter(str.isdigit, os.listdir("/proc")))))

    def workers(self) -> set[int]:
        return {p for p in self.processes() if "worker" in read_proc(p, "cmdline")}

    def await_workers(self, retired: set[int]) -> None:
        def settled() -> bool:
            workers = self.workers()
            return len(workers) == WORKERS and not workers & retired

        eventually(settled, "the workers did not start, or the old ones stayed")

    def signal(self, number: int) -> None:
        master = self.master()
        require(master in self.processes(), "the master is gone")
        os.kill(master, number)

    def reload(self) -> None:
        old = self.workers()
        self.signal(signal.SIGHUP)
        self.await_workers(retired=old)

    def upgrade(self) -> None:
        old_master, old_workers = self.master(), self.workers()
        self.signal(signal.SIGUSR2)
        eventually(lambda: len(self.workers()) == 2 * WORKERS, "no new binary")
        os.kill(old_master, signal.SIGQUIT)
        self.await_workers(retired=old_workers)
        eventually(lambda: old_master not in self.processes(), "the old master stayed")

    def errors(self) -> list[str]:
        """Returns the error log without what differs from run to run."""
        text = (self.folder / "error.log").read_text(errors="replace")
        time_and_process = r"^\S+ \S+ | \d+#\d+:( \*\d+)?"
        address = r"\b[0-9A-F]{16}\b"
        varying = [
            time_and_process,
            address,
            re.escape(str(self.folder)),
            f":{self.port}",
        ]
        return re.sub("|".join(varying), "", text, flags=re.MULTILINE).splitlines()


@contextmanager
def serving(binary: Path, placement: str, site: Path) -> Iterator[Server]:
    """Requires that no process raises an alarm, crashes or stays behind."""
    server = Server(binary, placement, site)
    try:
        server.await_workers(retired=set())
        yield server
        server.signal(signal.SIGTERM)
        eventually(lambda: not server.processes(), "a process outlived the server")
        require(not server.log.reports(), "there was a report")
        require(not any("exited on" in e for e in server.errors()), "a worker died")
    except (CheckError, OSError, subprocess.SubprocessError) as error:
        details = [f"{binary}: {error}", server.log.reports(), *server.errors()[-5:]]
        raise CheckError("\n".join(filter(None, details))) from error
    finally:
        for pid in server.processes():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
