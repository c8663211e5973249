"""Looks for leaks in protected lighttpd. Usage: soak.py DIR."""

import sys
from pathlib import Path

from http2 import CONVERSATION, converse
from scenarios import LOAD_REQUESTS
from server import Lighttpd, temporary_site

from examples.harness.http1 import exchange, load, request
from examples.harness.outcome import require, run_main
from examples.harness.scenarios import CHUNKED, GOOD_CHUNKS, REQUESTS
from examples.harness.server import Server
from examples.harness.soak import soak

ROUND_REQUESTS = 150_000
UPLOAD = request("/uploads/soak", CHUNKED, method="PUT") + GOOD_CHUNKS


def work(server: Server, count: int) -> None:
    replies = load(server, LOAD_REQUESTS, count)
    require(len(replies) == len(LOAD_REQUESTS), "a request got different replies")
    for _ in range(count // 1000):
        require(list(converse(server, CONVERSATION)), "no HTTP/2 reply")
        for sent in (UPLOAD, *REQUESTS):
            exchange(server, sent)


def main() -> None:
    with temporary_site() as site:
        soak(Lighttpd, Path(sys.argv[1]).resolve(), site, work, ROUND_REQUESTS)


if __name__ == "__main__":
    run_main(main)
