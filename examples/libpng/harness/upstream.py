"""Runs libpng's own tests on both builds. Usage: upstream.py DIR [PATTERN...]."""

import re
import sys
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

from examples.harness.commands import Command
from examples.harness.outcome import require, run_main


def own_tests(folder: Path, patterns: Sequence[str]) -> list[Command]:
    """Returns, for each pattern, a `make check` of the tests that match it."""
    makefile = (folder / "source/Makefile.am").read_text()
    suite = makefile.partition("\nTESTS =")[2].partition("\n\n")[0]
    names = re.findall(r"tests/([\w.-]+)", suite)
    commands = []
    for pattern in patterns:
        tests = " ".join(f"tests/{name}" for name in names if fnmatch(name, pattern))
        require(tests, f"libpng has no test {pattern}")
        script = f"make -C source check TESTS='{tests}'"
        commands.append(Command(f"libpng's {pattern}", script, 100, "^PASS: .*"))
    return commands


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    for command in own_tests(folder, sys.argv[2:] or ["*"]):
        command.compare(folder)


if __name__ == "__main__":
    run_main(main)
