"""Runs lighttpd on a site made for the purpose."""

import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from examples.harness.outcome import TIMEOUT_S, eventually, require
from examples.harness.server import Server

ECHOED = (
    "REQUEST_METHOD REQUEST_URI PATH_INFO QUERY_STRING SERVER_PROTOCOL"
    " HTTP_HOST HTTP_X_TEST HTTP_COOKIE HTTP_USER_AGENT"
)


@contextmanager
def temporary_site() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="mvx-lighttpd-") as name:
        www = Path(name, "www")
        www.mkdir()
        echo = "|".join(f'<!--#echo var="{each}"-->' for each in ECHOED.split())
        (www / "echo").write_text(echo)
        (www / "index.html").write_text("hello\n")
        yield Path(name)


class Lighttpd(Server):
    CONFIGURATION = Path(__file__).with_name("lighttpd.conf")
    # The time, the sender of a signal, and descriptors.
    VARYING = r"^\S+ \S+ |PID = \d+|fd:\d+"

    def start(self) -> None:
        self.process = subprocess.Popen(
            [self.build / "lighttpd", "-D", "-f", self.configuration],
            env=self.environment,
            start_new_session=True,
        )
        self.session = self.process.pid
        self.await_starts(1)

    def starts(self) -> int:
        return sum("server started" in line for line in self.errors())

    def await_starts(self, count: int) -> None:
        def started() -> bool:
            require(self.process.poll() is None, "lighttpd has exited")
            return self.starts() >= count

        eventually(started, "lighttpd did not start")

    def reload(self) -> None:
        """A graceful restart, which unloads every module and loads it again."""
        before = self.starts()
        self.process.send_signal(signal.SIGUSR1)
        self.await_starts(before + 1)

    def stop(self) -> None:
        self.process.send_signal(signal.SIGINT)
        status = self.process.wait(TIMEOUT_S)
        require(status == 0, f"lighttpd exited with {status}")
