"""Inflates damaged streams in Python, which gives zlib allocators of its own."""

import zlib
from pathlib import Path

from examples.harness.mutation import mutants, mutate

STREAM_COUNT = 1000
PIECE_BYTES = 200
ZLIB, GZIP, EITHER = (zlib.MAX_WBITS + flag for flag in (0, 16, 32))


def inflate(stream: bytes) -> str:
    inflater = zlib.decompressobj(EITHER)
    checksum = 0
    try:
        for offset in range(0, len(stream), PIECE_BYTES):
            piece = inflater.decompress(stream[offset : offset + PIECE_BYTES])
            checksum = zlib.crc32(piece, checksum)
    except zlib.error as error:
        return f"{checksum:08x} {error}"
    return f"{checksum:08x} {inflater.eof}"


def main() -> None:
    text = Path(__file__).read_bytes()
    # Stored, fixed and dynamic blocks.
    originals = [
        zlib.compress(data, level, wrapper)
        for data, level in ((text, 0), (text[:40], 9), (text * 50, 9))
        for wrapper in (ZLIB, GZIP)
    ]
    for stream in originals + mutants(originals, STREAM_COUNT, mutate):
        print(inflate(stream))


if __name__ == "__main__":
    main()
