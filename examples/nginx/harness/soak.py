"""Looks for leaks in protected nginx. Usage: soak.py DIR."""

import sys
from pathlib import Path

from content import temporary_site
from http3 import http3
from scenarios import LOAD_REQUESTS
from server import Nginx

from examples.harness.http1 import load, request
from examples.harness.outcome import require, run_main
from examples.harness.scenarios import BROWSER, CHUNKED, GOOD_CHUNKS
from examples.harness.server import Server
from examples.harness.soak import soak

ROUND_REQUESTS = 65_000
REQUESTS = [*LOAD_REQUESTS, BROWSER, request("/echo", CHUNKED) + GOOD_CHUNKS]


def work(server: Server, count: int) -> None:
    replies = load(server, REQUESTS, count)
    require(len(replies) == len(REQUESTS), "a request got different replies")
    # Enough connections that each worker is all but sure to get one.
    for _ in range(24):
        http3(server, ["/echo", "/mp4/short.mp4?start=1"], "--nstreams=10")


def main() -> None:
    with temporary_site() as site:
        soak(Nginx, Path(sys.argv[1]).resolve(), site, work, ROUND_REQUESTS)


if __name__ == "__main__":
    run_main(main)
