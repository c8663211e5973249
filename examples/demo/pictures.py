"""Writes good.png and bad.png. Usage: pictures.py ADDRESS_OF_MARKER."""

import struct
import sys
import zlib
from pathlib import Path

WIDTH, HEIGHT = 320, 200


def chunk(name: bytes, body: bytes) -> bytes:
    checksum = zlib.crc32(name + body)
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", checksum)


def picture(title: bytes) -> bytes:
    rows = (b"\0" + bytes((x ^ y) % 256 for x in range(WIDTH)) for y in range(HEIGHT))
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", WIDTH, HEIGHT, 8, 0, 0, 0, 0))
        + chunk(b"tEXt", b"Title\0" + title)
        + chunk(b"IDAT", zlib.compress(b"".join(rows)))
        + chunk(b"IEND", b"")
    )


def main() -> None:
    marker = struct.pack("<Q", int(sys.argv[1], 16))
    Path("good.png").write_bytes(picture(b"A test card"))
    Path("bad.png").write_bytes(picture(b"A" * 16 + marker))


if __name__ == "__main__":
    main()
