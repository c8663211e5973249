"""Requires that the protected build does what the plain one does."""

import time
from collections.abc import Callable
from itertools import zip_longest
from pathlib import Path

from examples.harness.outcome import PLACEMENTS, require

Observer = Callable[[Path, str], tuple[list[str], int]]
"""Given a build's folder and a placement, returns results and gate entries."""


def compare(name: str, observe: Observer, folder: Path, least_gates: int) -> None:
    expected, _ = observe(folder / "plain", PLACEMENTS[0])
    require(expected, f"{name}: the plain build gave no results")
    for placement in PLACEMENTS:
        what = f"{name}, {placement}"
        began = time.monotonic()
        actual, gates = observe(folder / "mvx", placement)
        for plain, protected in zip_longest(expected, actual):
            require(plain == protected, f"{what}\nplain: {plain}\nmvx:   {protected}")
        require(gates >= least_gates, f"{what}: only {gates} gates ran")
        print(
            f"ok  {what}: {len(actual):,} results, {gates:,} gates,"
            f" {time.monotonic() - began:.1f} s",
            flush=True,
        )
