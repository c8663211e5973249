"""Requires that a bug behind a gate that recovers costs a request, not a worker."""

import os
import re
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from content import HUGE_INDEX_MOVIE
from server import Nginx

from examples.harness.http1 import get, load, request
from examples.harness.outcome import PLACEMENTS, Log, require
from examples.harness.server import Server
from examples.harness.soak import usage_after

BAD_COUNT = 10_000
WARM_UP_COUNT = 2_000
OVERFLOW = "/seeded?key=" + "x" * 17
NULL_POINTER = "/seeded?key"
GOOD = [request("/seeded?key=" + "X" * 16), request("/mp4/short.mp4?start=1")]
FAILURE = b"HTTP/1.1 500 "
SUCCESS = b"HTTP/1.1 200 "
HEADER_FOLDERS = "core event event/quic os/unix http http/modules http/v2 http/v3"


class Recovering(Nginx):
    CONFIGURATION = Path(__file__).with_name("recovery.conf")
    WORKERS = 1

    def __init__(self, build: Path, placement: str, site: Path, *options: str) -> None:
        super().__init__(build, placement, site)
        (self.folder / "seeded_module.so").symlink_to(site / "seeded_module.so")
        # Not the usual log, in which any report is a failure.
        self.expected = Log(self.folder / "expected.log")
        usual = self.expected.environment(placement)["MVX_OPTIONS"]
        self.environment = {"MVX_OPTIONS": ":".join([usual, *options])}

    @contextmanager
    def recovering(self, count: int, *reports: str) -> Iterator[None]:
        """Requires that one worker serves throughout, and undoes `count` calls."""
        with self.serving():
            worker = self.workers()
            yield
            require(self.workers() == worker, "the worker was replaced")
        log = self.expected.path.read_text()
        counted = sum(map(int, re.findall(r"divergences=(\d+)", log)))
        require(counted == count, f"{counted} divergences, not {count}:\n{log[:2000]}")
        for report in (*reports, "The call was undone"):
            require(report in log, f"no '{report}' in:\n{log[:2000]}")
        written = log.count("ERROR: MVX:")
        require(written <= max(1, count / 10), f"{written} reports for {count} calls")


def build_module(build: Path, site: Path) -> None:
    """nginx itself stays without the module, so this needs only its headers."""
    compiler = Path(os.environ["MVX_BUILD_DIR"]) / "bin/mvx-clang"
    source = Path(__file__).parent.with_name("seeded_module.c")
    folders = ["objs", *(f"src/{name}" for name in HEADER_FOLDERS.split())]
    includes = [f"-I{build}/source/{folder}" for folder in folders]
    output = site / "seeded_module.so"
    subprocess.run(
        [compiler, "-O2", "-fPIC", "-shared", *includes, source, "-o", output],
        check=True,
    )


def send_bad(server: Server, count: int) -> None:
    for index in range(count):
        target = (OVERFLOW, NULL_POINTER)[index % 2]
        reply = get(server, target)
        require(reply.startswith(FAILURE), f"{target} got {reply[:40]!r}")


def seeded_bugs(build: Path, placement: str, site: Path) -> None:
    server = Recovering(build, placement, site)

    def mixed_load(_: Server, count: int) -> None:
        with ThreadPoolExecutor(max_workers=1) as pool:
            bad = pool.submit(send_bad, server, count)
            while not bad.done():
                require(load(server, GOOD, 500) == replies, "a good reply changed")
            bad.result()

    reports = ("out-of-bounds-write", "16-byte pool block", "bad-access")
    with server.recovering(WARM_UP_COUNT + BAD_COUNT, *reports):
        replies = load(server, GOOD, len(GOOD))
        warm = usage_after(mixed_load, server, WARM_UP_COUNT)
        end = usage_after(mixed_load, server, BAD_COUNT)
        require(end.within(warm), f"the server grew from {warm} to {end}")
    print(
        f"ok  seeded module, {placement}: {BAD_COUNT:,} bad requests failed alone,"
        f" {warm.memory_kib:,} to {end.memory_kib:,} KiB",
        flush=True,
    )


def slow_movie(build: Path, placement: str, site: Path) -> None:
    """The time limit stands in for a bug, which unpatched nginx should not have."""
    target = f"/mp4/{HUGE_INDEX_MOVIE}"
    patient = Nginx(build, placement, site)
    with patient.serving():
        require(get(patient, f"{target}?start=1").startswith(SUCCESS), "a bad movie")

    server = Recovering(build, placement, site, "gate_timeout_ms=1")
    with server.recovering(1, "timeout in gate ngx_http_mp4_process"):
        require(get(server, f"{target}?start=1").startswith(FAILURE), "no time limit")
        require(get(server, target).startswith(SUCCESS), "the next request failed")
    print(f"ok  MP4 gate, {placement}: undone at its time limit", flush=True)


def check_recovery(build: Path, site: Path) -> None:
    build_module(build, site)
    for placement in PLACEMENTS:
        seeded_bugs(build, placement, site)
        slow_movie(build, placement, site)
