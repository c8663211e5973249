"""Prints what each defence makes of each seeded bug, as a Markdown table.

The bugs are those that the tests' RUN lines name, so there is one corpus.
"""

import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

TESTS = Path("test")
TOOLCHAIN = Path(os.environ["MVX_BUILD_DIR"])
TIMEOUT_S = 60
BUILD_FLAGS = re.compile(r"RUN: %like_plain(.*)")
SCENARIO = re.compile(
    r"RUN: (?:%caught \S+|%stopped \S+ %t\.O2|%t\.plain) ([\w,-]+)",
)
# Leaks are not what is compared, and some programs end without cleaning up.
ENVIRONMENT = {"ASAN_OPTIONS": "detect_leaks=0:symbolize=0"}

STOPPED, MISSED, CRASHED, HARMLESS = "stopped", "**missed**", "crash", "no effect"


@dataclass
class Defence:
    name: str
    command: str
    report: bytes | None = None
    """What it prints when it stops a bug."""
    trap: signal.Signals | None = None
    """How it ends the process, if it prints nothing."""

    def build(self, source: Path, flags: list[str], program: Path) -> None:
        headers = [f"-I{TESTS}/Inputs", f"-isystem{TOOLCHAIN}/lib/mvx/include"]
        command = [*shlex.split(self.command), "-O2", "-w", *headers, *flags]
        subprocess.run([*command, source, "-o", program], check=True)

    def run(self, program: Path, *arguments: str) -> str:
        result = subprocess.run(
            [program, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=ENVIRONMENT,
            timeout=TIMEOUT_S,
            check=False,
        )
        if b"HIJACKED" in result.stdout:
            return MISSED
        if self.trap and result.returncode == -self.trap:
            return STOPPED
        if self.report and self.report in result.stderr:
            return STOPPED
        return CRASHED if result.returncode else HARMLESS


DEFENCES = [
    Defence("Plain", "clang-19"),
    Defence("ASan", "clang-19 -fsanitize=address", b"ERROR: AddressSanitizer"),
    Defence(
        "CFI + SafeStack",
        "clang-19 -fsanitize=cfi,safe-stack -flto -fvisibility=hidden -fuse-ld=lld",
        trap=signal.SIGILL,
    ),
    Defence("PMVX", shlex.quote(f"{TOOLCHAIN}/bin/mvx-clang"), b"ERROR: MVX:"),
]


def measure(source: Path, scratch: Path) -> Iterator[tuple[str, list[str]]]:
    """Yields each bad input of `source`, with its outcome under each defence."""
    text = source.read_text()
    flags = BUILD_FLAGS.search(text)
    scenarios = dict.fromkeys(SCENARIO.findall(text))
    if not flags or not scenarios:
        return
    programs = [(each, scratch / str(index)) for index, each in enumerate(DEFENCES)]
    for defence, program in programs:
        defence.build(source, shlex.split(flags[1]), program)
        if defence.run(program) != HARMLESS:
            sys.exit(f"{source}: the good input fails under {defence.name}")
    for scenario in scenarios:
        yield scenario, [each.run(program, scenario) for each, program in programs]


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_head(*titles: str) -> None:
    columns = [*titles, *(defence.name for defence in DEFENCES)]
    print_row(*columns)
    print("|---" * len(columns) + "|")


def print_matrix(folder: Path, scratch: Path) -> None:
    """Inputs of one program that fare alike share a row."""
    totals: list[Counter[str]] = [Counter() for _ in DEFENCES]
    print_head(f"`{folder}/`", "Inputs")
    for source in sorted(folder.glob("*.c")):
        rows: dict[tuple[str, ...], list[str]] = {}
        for scenario, outcomes in measure(source, scratch):
            rows.setdefault(tuple(outcomes), []).append(f"`{scenario}`")
            for total, outcome in zip(totals, outcomes, strict=True):
                total[outcome] += 1
        for row, scenarios in rows.items():
            print_row(f"`{source.name}`", " ".join(scenarios), *row)
    for label, outcome in ("Stopped", STOPPED), ("Missed", MISSED):
        counts = (str(total[outcome]) for total in totals)
        print_row(label, f"of {totals[0].total()}", *counts)
    print()


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="mvx-detection-") as scratch:
        for folder in "data", "detect":
            print_matrix(TESTS / folder, Path(scratch))


if __name__ == "__main__":
    main()
