"""What is asked of every web server."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from examples.harness.http1 import exchange, get, request, summary
from examples.harness.mutation import mutants, mutate
from examples.harness.outcome import require
from examples.harness.server import Scenario, Server

MUTATION_COUNT = 1000
damage_request = partial(mutate, alphabet=b"\0\r\n :%/.?#;0fZ\xff")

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


def malformed_requests(server: Server) -> Iterator[str]:
    originals = [BROWSER, request("/echo", CHUNKED) + GOOD_CHUNKS]
    for sent in REQUESTS + mutants(originals, MUTATION_COUNT, damage_request):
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


def under_load(
    server: Server, target: str, *changes: Callable[[], None]
) -> Iterator[str]:
    """Makes each change while clients fetch `target`. Yields the distinct replies."""
    done = threading.Event()

    def keep_asking() -> set[str]:
        replies = set()
        while not done.is_set():
            replies.add(summary(get(server, target)))
        return replies

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(keep_asking) for _ in range(2)]
        try:
            for change in changes:
                time.sleep(0.3)
                change()
            time.sleep(0.3)
        finally:
            done.set()
        yield from sorted({reply for client in clients for reply in client.result()})


HTTP1_SCENARIOS = [
    Scenario("malformed requests", malformed_requests, MUTATION_COUNT),
    Scenario("split requests", split_requests, 2 * len(BROWSER)),
    Scenario("chunked bodies", chunked_bodies, 9 * len(BODIES)),
]
