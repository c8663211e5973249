"""What check asks of each build of nginx."""

from collections.abc import Iterator

from content import DAMAGED_COUNT, MOVIES, WIDE_MOVIE
from http3 import http3
from server import Nginx

from examples.harness.http1 import get, load, request, summary
from examples.harness.outcome import require
from examples.harness.scenarios import HTTP1_SCENARIOS, under_load
from examples.harness.server import Scenario, Server

SEEKS = [
    *(f"start={start}" for start in (0, 0.1, 1, 1.55, 2.9, 7, 9.99, 1000, "x")),
    *(
        f"start={start}&end={end}"
        for start, end in ((0, 1), (1.2, 2.5), (2, 99), (2, 1))
    ),
    "end=2",
]
LOAD_COUNT = 100_000
LOAD_REQUESTS = [request(f"/mp4/short.mp4?start={n / 4}") for n in range(1, 11)]


def seeks(server: Server) -> Iterator[str]:
    for movie in [*MOVIES, WIDE_MOVIE]:
        sought = get(server, f"/mp4/{movie}?start=2")
        whole = (server.site / "www/mp4" / movie).read_bytes()
        require(b"moov" in sought and whole not in sought, f"{movie} was not cut")
        for seek in SEEKS:
            for target in (f"/mp4/{movie}?{seek}", f"/key-frame/{movie}?{seek}"):
                yield f"{target}: {summary(get(server, target))}"
                yield summary(get(server, target, "Range: bytes=100-2000"))


def damaged_files(server: Server) -> Iterator[str]:
    for index in range(DAMAGED_COUNT):
        for seek in ("start=1.5", "start=0.5&end=2"):
            target = f"/mp4/damaged-{index}.mp4?{seek}"
            yield f"{target}: {summary(get(server, target))}"
    require(len(server.errors()) > DAMAGED_COUNT / 4, "the damage went unnoticed")


def heavy_load(server: Server) -> Iterator[str]:
    yield from load(server, LOAD_REQUESTS, LOAD_COUNT)


def quic(server: Server) -> Iterator[str]:
    large = server.site / "www/large.bin"
    targets = ["/large.bin", "/mp4/index-last.mp4?start=3", "/echo?a=%20", "/absent"]
    replies = http3(server, targets)
    require(f"large.bin: {summary(large.read_bytes())}" in replies, "a wrong download")
    yield from replies
    # Once it has the server's settings, the client uses QPACK's dynamic table.
    yield from http3(server, ["/echo"], "--nstreams=100", "--delay-stream=100ms")
    yield from http3(server, ["/echo/" + "long" * 500 + "/end"])
    yield from http3(server, ["/large.bin"], "--max-stream-data-bidi-local=4K")
    yield from http3(server, ["/uploads/h3"], "--http-method=PUT", f"--data={large}")
    stored = (server.folder / "uploads/h3").read_bytes()
    require(stored == large.read_bytes(), "a wrong upload")


def reload_and_upgrade(server: Server) -> Iterator[str]:
    assert isinstance(server, Nginx)
    changes = (server.reload, server.upgrade, server.reload)
    return under_load(server, "/mp4/short.mp4?start=1", *changes)


SCENARIOS = [
    Scenario("MP4 seeks", seeks, 2 * 4 * len(SEEKS) * len(MOVIES)),
    Scenario("damaged MP4 files", damaged_files, 5 * DAMAGED_COUNT),
    *HTTP1_SCENARIOS,
    Scenario("HTTP/3", quic, 500),
    Scenario("reload and upgrade", reload_and_upgrade, 100),
    Scenario(f"{LOAD_COUNT:,} requests", heavy_load, 3 * LOAD_COUNT),
]
