"""What check asks of each build of lighttpd."""

from collections.abc import Iterator

from http2 import CONVERSATION, converse

from examples.harness.http1 import exchange, load, request, summary
from examples.harness.mutation import mutants, mutate
from examples.harness.outcome import require
from examples.harness.scenarios import (
    BROWSER,
    CHUNKED,
    GOOD_CHUNKS,
    HTTP1_SCENARIOS,
    MUTATION_COUNT,
    damage_request,
    under_load,
)
from examples.harness.server import Scenario, Server

LOAD_COUNT = 20_000
LOAD_REQUESTS = [BROWSER, request("/again/a/%62?c"), request("/index.html")]


def damaged_chunks(server: Server) -> Iterator[str]:
    for index, body in enumerate(
        mutants([GOOD_CHUNKS], MUTATION_COUNT, damage_request)
    ):
        head = request(f"/uploads/{index}", CHUNKED, method="PUT")
        yield f"{body!r}: {summary(exchange(server, head + body))}"
    for stored in sorted((server.folder / "uploads").iterdir()):
        yield f"{stored.name}: {stored.read_bytes()!r}"


def http2(server: Server) -> Iterator[str]:
    reply = "\n".join(converse(server, CONVERSATION))
    require("|/b|c|HTTP/2.0|h|h2|" in reply, f"a wrong HTTP/2 reply:\n{reply}")
    for sent in [CONVERSATION, *mutants([CONVERSATION], MUTATION_COUNT, mutate)]:
        yield f"{sent.hex()}: {list(converse(server, sent))}"


def restarts(server: Server) -> Iterator[str]:
    return under_load(server, "/echo", server.reload, server.reload)


def heavy_load(server: Server) -> Iterator[str]:
    yield from load(server, LOAD_REQUESTS, LOAD_COUNT)


SCENARIOS = [
    *HTTP1_SCENARIOS,
    Scenario("damaged chunks", damaged_chunks, 2 * MUTATION_COUNT),
    Scenario("HTTP/2", http2, 2 * MUTATION_COUNT),
    Scenario("graceful restarts", restarts, 100),
    Scenario(f"{LOAD_COUNT:,} requests", heavy_load, LOAD_COUNT),
]
