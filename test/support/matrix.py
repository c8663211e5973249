"""Runs a protected program under each placement and number of variants.

    matrix.py clean PROGRAM ARGS...          (%clean)
    matrix.py stopped KIND PROGRAM ARGS...   (%stopped)

`clean` requires that gates run without a divergence, and prints the program's
output. `stopped` requires a report whose kind matches the regular expression
KIND before the program prints HIJACKED, and prints that report. Options in
MVX_OPTIONS apply to every run, and every run gets the same standard input.
"""

import os
import re
import signal
import stat
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass

MATRIX = [
    "placement=thread",
    "placement=process",
    "placement=auto",
    "placement=thread:variants=3",
    "placement=process:variants=3",
]
TIMEOUT_S = 120


@dataclass
class Run:
    options: str
    status: int
    stdout: bytes
    stderr: bytes

    def require(self, condition: object, expectation: str) -> None:
        if not condition:
            sys.exit(
                f"MVX_OPTIONS={self.options}: expected {expectation}\n"
                f"status: {self.status}\n"
                f"stdout:\n{self.stdout.decode(errors='replace')}\n"
                f"stderr:\n{self.stderr.decode(errors='replace')}"
            )


def redirected_input() -> bytes:
    mode = os.fstat(0).st_mode
    is_redirected = stat.S_ISREG(mode) or stat.S_ISFIFO(mode)
    return sys.stdin.buffer.read() if is_redirected else b""


def run_matrix(command: list[str]) -> Iterator[Run]:
    stdin = redirected_input()
    for row in MATRIX:
        options = ":".join(
            filter(None, [os.environ.get("MVX_OPTIONS"), row, "stats=1"])
        )
        try:
            result = subprocess.run(
                command,
                input=stdin,
                capture_output=True,
                env={**os.environ, "MVX_OPTIONS": options},
                timeout=TIMEOUT_S,
                check=False,
            )
        except subprocess.TimeoutExpired:
            sys.exit(f"MVX_OPTIONS={options}: still running after {TIMEOUT_S} s")
        yield Run(options, result.returncode, result.stdout, result.stderr)


def clean(command: list[str]) -> bytes:
    runs = list(run_matrix(command))
    for run in runs:
        run.require(run.status == 0, "exit status 0")
        # A program that forks prints a line for each process.
        stats = re.findall(rb"MVX: gates=(\d+) .*divergences=(\d+)", run.stderr)
        run.require(any(int(gates) for gates, _ in stats), "a gate to run")
        run.require(not any(int(count) for _, count in stats), "no divergence")
        run.require(
            run.stdout == runs[0].stdout,
            f"the output of {runs[0].options}: {runs[0].stdout!r}",
        )
    return runs[0].stdout


def stopped(kind: str, command: list[str]) -> bytes:
    runs = list(run_matrix(command))
    for run in runs:
        run.require(b"HIJACKED" not in run.stdout + run.stderr, "no HIJACKED")
        run.require(run.status == -signal.SIGABRT, "SIGABRT")
        report = re.search(f"ERROR: MVX: (?:{kind})".encode(), run.stderr)
        run.require(report, f"a report of {kind}")
    return runs[0].stderr


def main() -> None:
    match sys.argv[1:]:
        case ["clean", *command] if command:
            sys.stdout.buffer.write(clean(command))
        case ["stopped", kind, *command] if command:
            sys.stdout.buffer.write(stopped(kind, command))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
