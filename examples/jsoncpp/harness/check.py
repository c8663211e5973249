"""Compares protected JsonCpp with the plain build. Usage: check.py DIR."""

import sys
from functools import partial
from pathlib import Path

from examples.harness.commands import Command
from examples.harness.compartment import Compartment
from examples.harness.mutation import mutants, mutate, write_inputs
from examples.harness.outcome import run_main

MUTANT_COUNT = 300
LARGEST_ORIGINAL_BYTES = 2000
# Each reader throws out of its gate at a depth of 1,000.
TOO_DEEP = [b"[" * 1100, b'{"a":' * 1100]

UNIT_VERDICTS = r"^Testing .*|^All \d+ tests passed"
COMMANDS = [
    Command("JsonCpp's unit tests", "build/jsoncpp_test", 100, UNIT_VERDICTS),
    Command(
        "JsonCpp's reader and writer tests, with JSON_checker's",
        "python3 -B source/test/runjsontests.py --with-json-checker"
        " build/jsontestrunner source/test/data 2>/dev/null"
        " | sed 's|/.*/||' | sort",
        300,
    ),
    # They catch the library's exceptions, and hand it their own streams.
    Command(
        "JsonCpp's unit tests, not rebuilt",
        'LD_LIBRARY_PATH=$BUILD/lib "$PLAIN/build/jsoncpp_test"',
        100,
        UNIT_VERDICTS,
    ),
    Command(
        "damaged documents in jsontestrunner, not rebuilt",
        """
        cp ../inputs/*.json "$SCRATCH"
        cd "$SCRATCH"
        for file in *.json; do
          LD_LIBRARY_PATH=$BUILD/lib "$PLAIN/build/jsontestrunner" "$file" ||
            { status=$?; echo "$file: $status"; ((status < 128)); }
        done
        cksum *.actual*
        """,
        MUTANT_COUNT,
    ),
]


def check_compartment(library: Path) -> None:
    compartment = Compartment(library)
    compartment.require_all("both readers", r"Json::(Our|OurChar)?Reader::", 60)


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    check_compartment(folder / "mvx/lib/libjsoncpp.so")

    originals = [
        path.read_bytes()
        for path in sorted((folder / "source/test").glob("*/*.json"))
        if path.stat().st_size <= LARGEST_ORIGINAL_BYTES
    ]
    damage = partial(mutate, alphabet=b'{}[],:"\\/*-+.eu09 \n\0\xff')
    damaged = mutants(originals, MUTANT_COUNT, damage)
    write_inputs(folder / "inputs", ".json", TOO_DEEP + damaged)
    for command in COMMANDS:
        command.compare(folder)


if __name__ == "__main__":
    run_main(main)
