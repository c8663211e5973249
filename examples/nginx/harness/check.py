"""Compares protected nginx with the plain build. Usage: check.py DIR MVX."""

import json
import re
import subprocess
import sys
import time
from itertools import zip_longest
from pathlib import Path

from content import temporary_site
from outcome import PLACEMENTS, require, run_main
from scenarios import SCENARIOS, Scenario
from server import serving

ATOM_READERS = 23
GATES = {
    "ngx_http_mp4_process",
    "ngx_http_process_request_line",
    "ngx_http_process_request_headers",
    "ngx_http_request_body_chunked_filter",
    "ngx_http_discard_request_body_filter",
    "ngx_quic_parse_packet",
    "ngx_quic_handle_frames",
    "ngx_quic_parse_transport_params",
    "ngx_http_v3_process_request",
    "ngx_http_v3_request_body_filter",
    "ngx_http_v3_parse_uni",
}
# Each is called from another file than its own, so none is inlined away.
PARSERS = {
    "ngx_http_parse_request_line",
    "ngx_http_parse_header_line",
    "ngx_http_parse_complex_uri",
    "ngx_http_parse_chunked",
    "ngx_quic_parse_frame",
    "ngx_quic_parse_ack_range",
    "ngx_http_v3_parse_headers",
    "ngx_http_v3_parse_data",
    "ngx_http_v3_insert",
    "ngx_http_huff_decode",
}


def check_compartment(folder: Path, mvx: Path) -> None:
    module = folder / "source/src/http/modules/ngx_http_mp4_module.c"
    readers = set(re.findall(r"ngx_http_mp4_read_\w{4}_atom", module.read_text()))
    require(len(readers) == ATOM_READERS, f"found {len(readers)} atom readers")

    command = [str(mvx), "explain", "--json", str(folder / "mvx/nginx")]
    explained = json.loads(subprocess.check_output(command))
    gates = {gate["name"] for gate in explained["gates"]}
    inside = gates | {member["name"] for member in explained["members"]}
    require(gates >= GATES, f"not gates: {sorted(GATES - gates)}")
    outside = (readers | PARSERS) - inside
    require(not outside, f"not in the compartment: {sorted(outside)}")
    print(f"ok  {len(inside)} functions in the compartment, with every atom reader")


def observe(
    scenario: Scenario, binary: Path, placement: str, site: Path
) -> tuple[list[str], int]:
    """Returns the replies and logged errors, and the count of gate entries."""
    with serving(binary, placement, site) as server:
        replies = list(scenario.run(server))
    return replies + sorted(server.errors()), server.log.gates()


def compare(scenario: Scenario, folder: Path, site: Path) -> None:
    expected, _ = observe(scenario, folder / "plain/nginx", "thread", site)
    for placement in PLACEMENTS:
        what = f"{scenario.name}, {placement}"
        began = time.monotonic()
        actual, gates = observe(scenario, folder / "mvx/nginx", placement, site)
        for plain, protected in zip_longest(expected, actual):
            require(plain == protected, f"{what}\nplain: {plain}\nmvx:   {protected}")
        require(gates >= scenario.least_gates, f"{what}: only {gates} gates ran")
        print(
            f"ok  {what}: {gates:,} gates, {time.monotonic() - began:.1f} s", flush=True
        )


def main() -> None:
    folder, mvx = (Path(argument).resolve() for argument in sys.argv[1:])
    check_compartment(folder, mvx)
    with temporary_site() as site:
        for scenario in SCENARIOS:
            compare(scenario, folder, site)


if __name__ == "__main__":
    run_main(main)
