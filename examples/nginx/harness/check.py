"""Compares protected nginx with the plain build. Usage: check.py DIR."""

import re
import sys
from pathlib import Path

from content import temporary_site
from recovery import check_recovery
from scenarios import SCENARIOS
from server import Nginx

from examples.harness.compartment import Compartment
from examples.harness.outcome import require, run_main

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


def check_compartment(folder: Path) -> None:
    module = folder / "source/src/http/modules/ngx_http_mp4_module.c"
    readers = set(re.findall(r"ngx_http_mp4_read_\w{4}_atom", module.read_text()))
    require(len(readers) == ATOM_READERS, f"found {len(readers)} atom readers")

    compartment = Compartment(folder / "mvx/nginx")
    compartment.require_gates(*GATES)
    inside = compartment.inside
    outside = (readers | PARSERS) - inside
    require(not outside, f"not in the compartment: {sorted(outside)}")
    print(f"ok  {len(inside)} functions in the compartment, with every atom reader")


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    check_compartment(folder)
    with temporary_site() as site:
        for scenario in SCENARIOS:
            scenario.compare(Nginx, folder, site)
        check_recovery(folder / "mvx", site)


if __name__ == "__main__":
    run_main(main)
