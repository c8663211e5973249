"""A client that sends exact frames over HTTP/2, without TLS."""

import struct
from collections.abc import Iterator

from examples.harness.http1 import exchange
from examples.harness.server import Server

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
DATA, HEADERS, PRIORITY, SETTINGS, PING, WINDOW_UPDATE = 0, 1, 2, 4, 6, 8
CONTINUATION = 9
END_STREAM, END_HEADERS = 1, 4
FRAME_HEADER = struct.Struct(">xHBBI")

# RFC 7541, C.4: Huffman-coded requests, which share a dynamic table.
FIRST, SECOND, THIRD = map(
    bytes.fromhex,
    (
        "828684418cf1e3c2e5f23a6ba0ab90f4ff",
        "828684be5886a8eb10649cbf",
        "828785bf408825a849e95ba97d7f8925a849e95bb8e8b4bf",
    ),
)
ECHO = b"\x82\x86\x04\x0b/echo/%62?c\x01\x01h\x00\x06x-test\x02h2"


def frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
    return FRAME_HEADER.pack(len(payload), kind, flags, stream) + payload


CONVERSATION = b"".join(
    [
        frame(SETTINGS, 0, 0, struct.pack(">HIHI", 1, 4096, 4, 1 << 20)),
        frame(WINDOW_UPDATE, 0, 0, struct.pack(">I", 1 << 20)),
        frame(HEADERS, END_STREAM | END_HEADERS, 1, FIRST),
        frame(PING, 0, 0, b"12345678"),
        frame(HEADERS, END_STREAM, 3, SECOND[:5]),
        frame(CONTINUATION, END_HEADERS, 3, SECOND[5:]),
        frame(HEADERS, END_STREAM | END_HEADERS, 5, THIRD),
        frame(PRIORITY, 0, 5, b"\0\0\0\0\x10"),
        frame(HEADERS, END_HEADERS, 7, ECHO),
        frame(DATA, END_STREAM, 7, b""),
    ]
)


def converse(server: Server, frames: bytes) -> Iterator[str]:
    """Describes the frames of the reply. Of headers, which hold a date, the status."""
    reply = exchange(server, PREFACE + frames)
    while len(reply) >= FRAME_HEADER.size:
        size, kind, flags, stream = FRAME_HEADER.unpack_from(reply)
        payload = reply[FRAME_HEADER.size :][: 1 if kind == HEADERS else size]
        yield f"{kind} {flags} {stream} {payload!r}"
        reply = reply[FRAME_HEADER.size + size :]
