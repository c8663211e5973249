"""What the server serves: real MP4 files, damaged copies, and a certificate."""

import random
import struct
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

VIDEO = "-f lavfi -i testsrc=size=96x64:rate=10:duration="
AUDIO = "-f lavfi -i sine=sample_rate=8000:duration="
H264 = "-c:v libx264 -pix_fmt yuv420p -g 15 -bf 2 -threads 1"
MOVIES = {
    "index-last.mp4": f"{VIDEO}10 {AUDIO}10 {H264} -b:a 8k",
    "index-first.mp4": f"{VIDEO}10 {AUDIO}10 {H264} -b:a 8k -movflags +faststart",
    "audio.mp4": f"{AUDIO}10 -b:a 8k",
    "short.mp4": f"{VIDEO}3 {H264} -movflags +faststart",
}
# ffmpeg writes 64-bit chunk offsets only beyond 4 GiB, so this one is derived.
WIDE_MOVIE = "wide-offsets.mp4"
# Valid, and slow to seek in: nginx adjusts every one of its chunk offsets.
HUGE_INDEX_MOVIE = "huge-index.mp4"
EXTRA_CHUNKS = 1_000_000
DAMAGED_COUNT = 600
CONTAINERS = (b"moov", b"trak", b"mdia", b"minf", b"stbl")


def atoms(data: bytes, begin: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    """Yields the name, offset and size of each atom of a well-formed file."""
    while begin < end:
        size, name = struct.unpack_from(">I4s", data, begin)
        yield name, begin, size
        begin += size


def all_atoms(data: bytes, begin: int, end: int) -> Iterator[tuple[int, int]]:
    for name, offset, size in atoms(data, begin, end):
        yield offset, size
        if name in CONTAINERS:
            yield from all_atoms(data, offset + 8, offset + size)


def rewrite_offsets(
    data: bytes, new_name: bytes, change: Callable[[bytes], bytes]
) -> bytes:
    """Replaces each stco atom. The index must come last, so that no chunk moves."""
    result = b""
    for name, offset, size in atoms(data, 0, len(data)):
        body = data[offset + 8 : offset + size]
        if name in CONTAINERS:
            body = rewrite_offsets(body, new_name, change)
        elif name == b"stco":
            body = change(body)
        written = new_name if name == b"stco" else name
        result += struct.pack(">I4s", len(body) + 8, written) + body
    return result


def widen_offsets(data: bytes) -> bytes:
    def widen(body: bytes) -> bytes:
        chunks = (b"\0\0\0\0" + body[i : i + 4] for i in range(8, len(body), 4))
        return body[:8] + b"".join(chunks)

    return rewrite_offsets(data, b"co64", widen)


def lengthen_index(data: bytes) -> bytes:
    """Repeats each track's last chunk offset."""

    def lengthen(body: bytes) -> bytes:
        entries = body[8:] + body[-4:] * EXTRA_CHUNKS
        return body[:4] + struct.pack(">I", len(entries) // 4) + entries

    return rewrite_offsets(data, b"stco", lengthen)


def damage(data: bytes, chance: random.Random) -> bytes:
    """Aims at atoms' headers and counts: nginx never looks at most other bytes."""
    offset, size = chance.choice(list(all_atoms(data, 0, len(data))))
    place = offset + 4 * chance.randrange(min(size // 4, 10))
    (old,) = struct.unpack_from(">I", data, place)
    match chance.randrange(5):
        case 0:
            return data[: place + chance.randrange(4)]
        case 1:
            name = chance.choice([b"free", b"cmov", b"stsz", b"co64", b"trak"])
            return data[: offset + 4] + name + data[offset + 8 :]
        case 2:
            new = old ^ (1 << chance.randrange(32))
        case 3:
            new = (old + chance.choice([-8, -1, 1, 8])) % 2**32
        case _:
            new = chance.choice([0, 1, 2**31 - 1, 2**31, 2**32 - 1])
    return data[:place] + struct.pack(">I", new) + data[place + 4 :]


def make_movies(folder: Path) -> None:
    folder.mkdir(parents=True)
    for name, recipe in MOVIES.items():
        command = f"ffmpeg -nostdin -loglevel error {recipe} -bitexact {name}"
        subprocess.run(command.split(), cwd=folder, check=True)
    index_last = (folder / "index-last.mp4").read_bytes()
    (folder / HUGE_INDEX_MOVIE).write_bytes(lengthen_index(index_last))
    wide = widen_offsets(index_last)
    (folder / WIDE_MOVIE).write_bytes(wide)

    originals = [wide, *((folder / name).read_bytes() for name in MOVIES)]
    chance = random.Random(1)
    for index in range(DAMAGED_COUNT):
        damaged = damage(chance.choice(originals), chance)
        (folder / f"damaged-{index}.mp4").write_bytes(damaged)


def make_certificate(folder: Path) -> None:
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc"
        " -subj /CN=localhost -keyout key.pem -out certificate.pem"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)


@contextmanager
def temporary_site() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="mvx-nginx-") as name:
        site = Path(name)
        make_movies(site / "www/mp4")
        (site / "www/large.bin").write_bytes(random.Random(2).randbytes(300_000))
        make_certificate(site)
        # Started by root, workers run as nobody.
        subprocess.run(["chmod", "-R", "a+rX", site / "www"], check=True)
        site.chmod(0o755)
        yield site
