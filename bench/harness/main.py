"""Runs the benchmarks, and prints a table or JSON."""

import argparse
import json
from dataclasses import asdict

from bench.harness.case import FOLDER, Result
from bench.harness.nginx import nginx
from bench.harness.programs import decoders, gates, tools
from examples.harness.outcome import run_main

GROUPS = {group.__name__: group for group in [gates, decoders, tools, nginx]}
ROW = "{:<36} {:>18} {:>26} {:>7}  {}"


def row(result: Result) -> str:
    digits = 1 if result.unit == "ms" else 0
    return ROW.format(
        result.name,
        f"{result.value:,.{digits}f} {result.unit}",
        f"{result.baseline_name}: {result.baseline:,.{digits}f}",
        f"{result.ratio:.2f}",
        f"{result.least_ratio:.2f} to {result.greatest_ratio:.2f}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of: {', '.join(GROUPS)}")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    if arguments.rounds < 1 or not GROUPS.keys() >= set(arguments.groups):
        parser.error(f"give at least one round, and groups from: {', '.join(GROUPS)}")

    FOLDER.mkdir(exist_ok=True)
    if not arguments.json:
        print(ROW.format("Case", "Median", "Baseline", "Ratio", "Range"))
    results = []
    for name in arguments.groups or GROUPS:
        for case in GROUPS[name]():
            results.append(case.run(arguments.rounds))
            if not arguments.json:
                print(row(results[-1]), flush=True)
    if arguments.json:
        print(json.dumps([asdict(result) for result in results], indent=2))


if __name__ == "__main__":
    run_main(main)
