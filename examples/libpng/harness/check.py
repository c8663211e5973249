"""Compares protected libpng and zlib with the plain build. Usage: check.py DIR."""

import sys
from pathlib import Path

from images import damage
from inflate import STREAM_COUNT
from upstream import own_tests

from examples.harness.commands import Command
from examples.harness.compartment import Compartment
from examples.harness.mutation import mutants, write_inputs
from examples.harness.outcome import run_main

MUTANT_COUNT = 1000
INFLATE = Path(__file__).with_name("inflate.py")
# Each of libpng's test programs. upstream-tests adds their exhaustive runs.
QUICK_TESTS = [
    "pngtest-all",
    "pngunknown-*",
    "pngimage-quick",
    "pngstest-none-alpha",
    "pngvalid-*standard",
    "pngvalid-transform",
    "pngvalid-gamma-16-to-8",
]

COMMANDS = [
    Command("zlib's tests", "make -sC zlib test; zlib/infcover", 100),
    Command(
        "damaged streams in Python, not rebuilt",
        f'LD_LIBRARY_PATH=$BUILD/lib /usr/bin/python3 "{INFLATE}"',
        STREAM_COUNT,
    ),
    # Its error handler leaves the gate by longjmp.
    Command(
        "damaged images in pngcp, not rebuilt",
        """
        LD_LIBRARY_PATH=$BUILD/lib "$PLAIN/source/.libs/pngcp" \\
          ../inputs/*.png "$SCRATCH" 2>&1 | sed "s|$SCRATCH||" || (($? == 1))
        cd "$SCRATCH" && cksum *
        """,
        MUTANT_COUNT,
    ),
]


def check_compartments(folder: Path) -> None:
    zlib = Compartment(folder / "libz.so")
    zlib.require_gates("inflate", "inflateBack", "inflateSync")
    zlib.require_all("inflate", "inflate(Back|_.*)?$|updatewindow|(crc|adler)32_z", 7)

    png = Compartment(folder / "libpng.so")
    png.require_gates("png_read_info", "png_read_row", "png_process_data")
    png.require_all("chunk handlers", "png_handle_(?!as_unknown)", 21)
    png.require_all("filters", "png_read_filter_row", 6)
    png.require_all("the readers", "png_(read|push|process|image_read|do_read)_", 35)


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    check_compartments(folder / "mvx/lib")

    suite = sorted((folder / "source/contrib/pngsuite").glob("*.png"))
    # This one has nearly every kind of chunk.
    rich = [folder / "source/pngtest.png"] * (len(suite) // 2)
    originals = [path.read_bytes() for path in suite + rich]
    write_inputs(folder / "inputs", ".png", mutants(originals, MUTANT_COUNT, damage))
    for command in COMMANDS + own_tests(folder, QUICK_TESTS):
        command.compare(folder)


if __name__ == "__main__":
    run_main(main)
