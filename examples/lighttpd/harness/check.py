"""Compares protected lighttpd with the plain build. Usage: check.py DIR."""

import sys
from pathlib import Path

from scenarios import SCENARIOS
from server import Lighttpd, temporary_site

from examples.harness.commands import Command
from examples.harness.compartment import Compartment
from examples.harness.outcome import run_main

OWN_TESTS = Command(
    "lighttpd's tests",
    "PERL_HASH_SEED=0 VERBOSE=1 make -C source check",
    least_gates=200,
    results=r"^PASS: .*|^ok \d+.*",
)


def check_compartment(program: Path) -> None:
    compartment = Compartment(program)
    compartment.require_gates(
        "connection_handle_read_state",
        "connection_handle_read_post_chunked",
        "h2_parse_frames",
    )
    compartment.require_all(
        "the request parser",
        "http_request_(parse|header|host|check|validate)|request_check_"
        "|http_header_parse_|burl_normalize|buffer_(urldecode|path_simplify)",
        least=30,
    )
    compartment.require_all(
        "HTTP/2 and HPACK",
        "h2_(parse|recv)_|lshpack_dec_(decode|huff|dec|push)|hdec_",
        least=20,
    )


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    check_compartment(folder / "mvx/lighttpd")
    OWN_TESTS.compare(folder)
    with temporary_site() as site:
        for scenario in SCENARIOS:
            scenario.compare(Lighttpd, folder, site)


if __name__ == "__main__":
    run_main(main)
