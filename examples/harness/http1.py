"""A client that sends exact bytes over HTTP/1."""

import hashlib
import re
import socket
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from examples.harness.outcome import TIMEOUT_S, require
from examples.harness.server import LOOPBACK, Server

DATE = re.compile(rb"\r\nDate: [^\r]*")
LENGTH = re.compile(rb"\r\nContent-Length: (\d+)")


def summary(response: bytes) -> str:
    """Returns the first line, and a digest of everything but the date."""
    stable = DATE.sub(b"", response)
    first_line = stable.partition(b"\r\n")[0][:40]
    return f"{first_line!r} {len(stable)} {hashlib.sha256(stable).hexdigest()[:16]}"


def connect(server: Server) -> socket.socket:
    connection = socket.create_connection((LOOPBACK, server.port), TIMEOUT_S)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def exchange(server: Server, *segments: bytes) -> bytes:
    """Sends each segment by itself, then the end of input. Returns every reply."""
    response = b""
    with connect(server) as connection:
        # The server may reject a request, and close, before it has all of it.
        with suppress(OSError):
            for index, segment in enumerate(segments):
                if index:
                    time.sleep(0.002)
                connection.sendall(segment)
            connection.shutdown(socket.SHUT_WR)
        with suppress(ConnectionResetError):
            while more := connection.recv(1 << 16):
                response += more
    return response


def request(target: str, *headers: str, method: str = "GET") -> bytes:
    lines = [f"{method} {target} HTTP/1.1", "Host: localhost", *headers, "", ""]
    return "\r\n".join(lines).encode()


def get(server: Server, target: str, *headers: str) -> bytes:
    return exchange(server, request(target, "Connection: close", *headers))


def load(server: Server, requests: Sequence[bytes], count: int) -> list[str]:
    """Sends `count` requests in all. Returns each distinct request and reply."""
    per_connection = 250

    def converse(first: int) -> set[tuple[bytes, bytes]]:
        seen = set()
        with connect(server) as connection, connection.makefile("rb") as replies:
            for index in range(first, min(first + per_connection, count)):
                sent = requests[index % len(requests)]
                connection.sendall(sent)
                head = b""
                while (line := replies.readline()) not in (b"\r\n", b""):
                    head += line
                require(head.startswith(b"HTTP/1.1 20"), f"{sent!r} got {head!r}")
                length = LENGTH.search(head)
                body = replies.read(int(length[1]) if length else 0)
                seen.add((sent, DATE.sub(b"", head) + body))
        return seen

    pool = ThreadPoolExecutor(max_workers=3)
    try:
        batches = pool.map(converse, range(0, count, per_connection))
        distinct = {pair for batch in batches for pair in batch}
    finally:
        pool.shutdown(cancel_futures=True)
    return sorted(f"{sent!r}: {summary(reply)}" for sent, reply in distinct)
