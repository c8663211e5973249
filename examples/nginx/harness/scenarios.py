"""What check asks of each build. A scenario yields what it has observed."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from clients import exchange, get, http3, load, request, summary
from content import DAMAGED_COUNT, MOVIES, WIDE_MOVIE
from outcome import require
from server import Server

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
MUTATION_COUNT = 1000

CHUNKED = "Transfer-Encoding: chunked"
GOOD_CHUNKS = b"5\r\nhello\r\n1A;name=value\r\n" + b"x" * 26 + b"\r\n0\r\nA: b\r\n\r\n"
BODIES = [
    GOOD_CHUNKS,
    b"0\r\n\r\n",
    b"3\nabc\n0\n\n",
    b"1\r\nx\r\n" * 500 + b"0\r\n\r\n",
    b"8000\r\n" + b"y" * 0x8000 + b"\r\n0\r\n\r\n",
    b"g\r\n",
    b"-1\r\n",
    b"3\r\nabcd\r\n0\r\n\r\n",
    b"fffffffffffffffff\r\n",
    b"7fffffffffffff00\r\n",
    b"200000\r\n",
    b"5\r\nhe",
]
BROWSER = request(
    "/echo/a/../%62//c.txt?x=1&y=%20",
    "User-Agent: Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/128.0",
    "Cookie: a=1",
    "Cookie: b=2",
    "X-Test:   padded  ",
    "Connection: keep-alive",
)
REQUESTS = [
    BROWSER,
    BROWSER * 3,
    b"GET /echo\r\n",
    b"\r\n\r\nGET /echo HTTP/1.0\n\n",
    b"GET /echo HTTP/1.1\r\n\r\n",
    b"GET /echo HTTP/2.0\r\n\r\n",
    b"GET /echo HTTP/1.99999999999\r\n\r\n",
    b"get /echo HTTP/1.0\r\n\r\n",
    b"\x16\x03\x01\x02\x00\x01",
    request("http://Example.COM.:80/echo?q"),
    request("http://[::1]/echo"),
    request("/../echo"),
    request("/echo/%"),
    request("/echo/%00"),
    request("/echo/" + "a" * 3000),
    request("/echo/" + "a" * 5000),
    request("/echo", method="TRACE"),
    request("/echo", "Host: again"),
    request("/echo", "X-Test: " + "v" * 3000),
    request("/echo", "X-Test: " + "v" * 5000),
    request("/echo", *(f"X-{n}: {'v' * 100}" for n in range(200))),
    request("/echo", "No colon"),
    request("/echo", "X-Test: a", " folded"),
    request("/echo", "X-Test: a\0b"),
    request("/echo", "Content-Length: -1"),
    request("/echo", "Content-Length: 99999999999999999999"),
    request("/echo", "Content-Length: 1", CHUNKED),
    request("/echo", "Transfer-Encoding: gzip"),
]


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


def malformed_requests(server: Server) -> Iterator[str]:
    chance = random.Random(3)
    mutants = []
    for _ in range(MUTATION_COUNT):
        mutant = bytearray(
            chance.choice([BROWSER, request("/echo", CHUNKED) + GOOD_CHUNKS])
        )
        for _ in range(chance.randint(1, 3)):
            mutant[chance.randrange(len(mutant))] = chance.choice(
                b"\0\r\n :%/.?#;0fZ\xff"
            )
        mutants.append(bytes(mutant))
    for sent in REQUESTS + mutants:
        yield f"{sent[:300]!r}: {summary(exchange(server, sent))}"


def split_requests(server: Server) -> Iterator[str]:
    for sent in (BROWSER, request("/echo", CHUNKED) + GOOD_CHUNKS):
        whole = summary(exchange(server, sent))
        single_bytes = [sent[i : i + 1] for i in range(len(sent))]
        halves = [[sent[:cut], sent[cut:]] for cut in range(1, len(sent), 3)]
        for segments in [single_bytes, *halves]:
            reply = summary(exchange(server, *segments))
            require(reply == whole, f"a split after {segments[0]!r} changed the reply")
        yield whole


def chunked_bodies(server: Server) -> Iterator[str]:
    for index, body in enumerate(BODIES):
        yield summary(exchange(server, request("/echo", CHUNKED, method="POST") + body))
        for cut in (0, 1, 4, len(body) - 1):
            name = f"{index}-{cut}"
            head = request(f"/uploads/{name}", CHUNKED, method="PUT")
            yield f"{name}: {summary(exchange(server, head + body[:cut], body[cut:]))}"
    stored = {f.name: f.read_bytes() for f in (server.folder / "uploads").iterdir()}
    require(stored.get("0-4") == b"hello" + b"x" * 26, "a body was not stored")
    yield from (f"{name}: {summary(stored[name])}" for name in sorted(stored))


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
    done = threading.Event()

    def keep_asking() -> set[str]:
        replies = set()
        while not done.is_set():
            replies.add(summary(get(server, "/mp4/short.mp4?start=1")))
        return replies

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(keep_asking) for _ in range(2)]
        try:
            for change in (server.reload, server.upgrade, server.reload):
                time.sleep(0.3)
                change()
            time.sleep(0.3)
        finally:
            done.set()
        yield from sorted({reply for client in clients for reply in client.result()})


@dataclass
class Scenario:
    name: str
    run: Callable[[Server], Iterator[str]]
    least_gates: int
    """More than would run if the parser that it is about were left out."""


SCENARIOS = [
    Scenario("MP4 seeks", seeks, 2 * 4 * len(SEEKS) * len(MOVIES)),
    Scenario("damaged MP4 files", damaged_files, 5 * DAMAGED_COUNT),
    Scenario("malformed requests", malformed_requests, MUTATION_COUNT),
    Scenario("split requests", split_requests, 2 * len(BROWSER)),
    Scenario("chunked bodies", chunked_bodies, 9 * len(BODIES)),
    Scenario("HTTP/3", quic, 500),
    Scenario("reload and upgrade", reload_and_upgrade, 100),
    Scenario(f"{LOAD_COUNT:,} requests", heavy_load, 3 * LOAD_COUNT),
]
