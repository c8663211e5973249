"""How a check fails, and what a protected program's log says."""

import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

PLACEMENTS = ("thread", "process")
TIMEOUT_S = 30
STATISTICS = re.compile(r"MVX: gates=(\d+) .*divergences=0\b")


class CheckError(Exception):
    """The program did not behave as it must."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise CheckError(message)


def eventually(condition: Callable[[], object], message: str) -> None:
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        require(time.monotonic() < deadline, message)
        time.sleep(0.01)


def run_main(main: Callable[[], None]) -> None:
    try:
        main()
    except CheckError as error:
        sys.exit(f"FAILED: {error}")


class Log:
    """The file to which every process appends its reports and statistics."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.write_text("")
        path.chmod(0o666)  # Workers may run as another user.

    def environment(self, placement: str) -> dict[str, str]:
        return {"MVX_OPTIONS": f"placement={placement}:stats=1:log_path={self.path}"}

    def gates(self) -> int:
        return sum(map(int, STATISTICS.findall(self.path.read_text())))

    def reports(self) -> str:
        lines = self.path.read_text().splitlines()
        return "\n".join(line for line in lines if not STATISTICS.search(line))
