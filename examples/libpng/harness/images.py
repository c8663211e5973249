"""Damages PNG files so that checksums do not hide the damage from the parser."""

import random
import struct
import zlib
from collections.abc import Iterator

from examples.harness.mutation import mutate

SIGNATURE_BYTES = 8
DIMENSIONS_BYTES = 8


def chunks(image: bytes) -> Iterator[tuple[bytes, bytes]]:
    offset = SIGNATURE_BYTES
    while offset < len(image):
        size, name = struct.unpack_from(">I4s", image, offset)
        yield name, image[offset + 8 : offset + 8 + size]
        offset += size + 12


def encode(name: bytes, body: bytes) -> bytes:
    checksum = zlib.crc32(name + body)
    return struct.pack(">I4s", len(body), name) + body + struct.pack(">I", checksum)


def damage(image: bytes, chance: random.Random) -> bytes:
    if chance.randrange(10) == 0:
        return image[: chance.randrange(len(image))]

    parts = list(chunks(image))
    index = chance.randrange(len(parts))
    name, body = parts[index]
    if name == b"IDAT" and chance.randrange(2):
        # Filter types and pixels.
        rows = zlib.decompress(b"".join(b for n, b in parts if n == name))
        parts = [part for part in parts if part[0] != name]
        index = len(parts) - 1
        parts.insert(
            index, (name, zlib.compress(mutate(rows, chance, b"\0\1\2\3\4\5")))
        )
    else:
        # A huge image would only test the allocator.
        kept = DIMENSIONS_BYTES if name == b"IHDR" else 0
        parts[index] = name, body[:kept] + mutate(body[kept:], chance)
    return image[:SIGNATURE_BYTES] + b"".join(encode(*part) for part in parts)
