"""A measurement beside its baseline, and the programs that are measured."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
TOOLCHAIN = Path(os.environ.get("MVX_BUILD_DIR", PROJECT / "build"))
FOLDER = TOOLCHAIN / "bench"
COMPILERS = {
    "plain": ["clang-19", "-fuse-ld=lld", "-Qunused-arguments"],
    "mvx": [str(TOOLCHAIN / "bin/mvx-clang")],
}
FLAGS = ["-O2", "-isystem", str(TOOLCHAIN / "lib/mvx/include")]


@dataclass
class Result:
    name: str
    unit: str
    value: float
    baseline_name: str
    baseline: float
    ratio: float
    least_ratio: float
    greatest_ratio: float


@dataclass
class Case:
    name: str
    unit: str
    measure: Callable[[], float]
    baseline_name: str
    measure_baseline: Callable[[], float]

    def run(self, rounds: int) -> Result:
        """Alternates the two, so that a change in the machine's pace hits both."""
        pairs = [(self.measure(), self.measure_baseline()) for _ in range(rounds)]
        values, baselines = zip(*pairs, strict=True)
        ratios = [value / baseline for value, baseline in pairs]
        return Result(
            self.name,
            self.unit,
            statistics.median(values),
            self.baseline_name,
            statistics.median(baselines),
            statistics.median(ratios),
            min(ratios),
            max(ratios),
        )


def build(name: str, flavour: str) -> Path:
    program = FOLDER / f"{name}-{flavour}"
    source = PROJECT / f"bench/{name}.c"
    command = [*COMPILERS[flavour], *FLAGS, str(source), "-lm", "-o", str(program)]
    subprocess.run(command, check=True)
    return program


def printed(*command: str | Path, options: str = "") -> Callable[[], float]:
    """Measures what a program prints."""
    environment = {**os.environ, "MVX_OPTIONS": options}
    return lambda: float(subprocess.check_output(command, env=environment))


def elapsed_ms(*command: str | Path, runs: int = 1) -> Callable[[], float]:
    def measure() -> float:
        start = time.perf_counter()
        for _ in range(runs):
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return (time.perf_counter() - start) * 1000 / runs

    return measure


def make_media(name: str, recipe: str) -> Path:
    path = FOLDER / name
    if not path.exists():
        command = ["ffmpeg", "-nostdin", "-loglevel", "error", *recipe.split()]
        subprocess.run([*command, str(path)], check=True)
    return path
