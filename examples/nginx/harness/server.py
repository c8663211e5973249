"""Runs nginx as a daemon with its workers."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from examples.harness.outcome import TIMEOUT_S, eventually, require
from examples.harness.server import Server, read_proc


class Nginx(Server):
    CONFIGURATION = Path(__file__).with_name("nginx.conf")
    WORKERS = 2
    # The time, the process and connection, and addresses.
    VARYING = r"^\S+ \S+ | \d+#\d+:( \*\d+)?|\b[0-9A-F]{16}\b"

    def start(self) -> None:
        options = ["-p", str(self.folder), "-c", self.CONFIGURATION.name]
        subprocess.run(
            [self.build / "nginx", *options, "-e", "error.log"],
            env=self.environment,
            timeout=TIMEOUT_S,
            check=True,
        )
        eventually(self.master, "nginx wrote no pid file")
        self.session = self.master()
        self.await_workers(retired=set())

    def stop(self) -> None:
        self.signal(signal.SIGTERM)
        eventually(lambda: not self.master(), "the master stayed")
        require(not any("exited on" in e for e in self.errors()), "a worker died")

    def master(self) -> int:
        with suppress(OSError, ValueError):
            return int((self.folder / "nginx.pid").read_text())
        return 0

    def workers(self) -> set[int]:
        return {p for p in self.processes() if "worker" in read_proc(p, "cmdline")}

    def await_workers(self, retired: set[int]) -> None:
        def settled() -> bool:
            workers = self.workers()
            return len(workers) == self.WORKERS and not workers & retired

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
        eventually(lambda: len(self.workers()) == 2 * self.WORKERS, "no new binary")
        os.kill(old_master, signal.SIGQUIT)
        self.await_workers(retired=old_workers)
        eventually(lambda: old_master not in self.processes(), "the old master stayed")
