"""Looks for leaks in protected nginx. Usage: soak.py DIR.

A reload replaces the workers, and their leaks with them. So each round is
compared with its own start, as well as with the first round.
"""

import os
import re
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from clients import http3, load, request
from content import temporary_site
from outcome import PLACEMENTS, require, run_main
from scenarios import BROWSER, CHUNKED, GOOD_CHUNKS, LOAD_REQUESTS
from server import Server, read_proc, serving

LEAST_GATES = 1_000_000
ROUNDS = 5
WARM_UP_REQUESTS = 10_000
ROUND_REQUESTS = 65_000
# The plain build's allocator drifts too. This is 12 bytes for each gate of a round.
SLACK_KIB = 2048
REQUESTS = [*LOAD_REQUESTS, BROWSER, request("/echo", CHUNKED) + GOOD_CHUNKS]


@dataclass
class Usage:
    memory_kib: int
    descriptors: int
    processes: int

    def within(self, earlier: "Usage") -> bool:
        return (
            self.memory_kib <= earlier.memory_kib + SLACK_KIB
            and self.descriptors <= earlier.descriptors
            and self.processes <= earlier.processes
        )


def work(server: Server, count: int) -> Usage:
    replies = load(server, REQUESTS, count)
    require(len(replies) == len(REQUESTS), "a request got different replies")
    # Enough connections that each worker is all but sure to get one.
    for _ in range(24):
        http3(server, ["/echo", "/mp4/short.mp4?start=1"], "--nstreams=10")
    time.sleep(1)  # For the workers to close the last connections.

    pids = server.processes()
    status = "".join(read_proc(pid, "status") for pid in pids)
    sizes = re.findall(r"^(?:RssAnon|RssShmem|VmPTE|VmSwap):\s*(\d+)", status, re.M)
    descriptors = sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids)
    return Usage(sum(map(int, sizes)), descriptors, len(pids))


def soak(binary: Path, placement: str, site: Path) -> None:
    with serving(binary, placement, site) as server:
        first = None
        for _ in range(ROUNDS):
            warm = work(server, WARM_UP_REQUESTS)
            end = work(server, ROUND_REQUESTS)
            first = first or end
            print(f"    {placement}: {end}", flush=True)
            require(end.within(warm), f"workers grew from {warm} to {end}")
            require(end.within(first), f"reloads grew it from {first} to {end}")
            server.reload()
    gates = server.log.gates()
    require(gates >= LEAST_GATES, f"only {gates} gates ran")
    print(f"ok  {placement}: {gates:,} gates, {ROUNDS} reloads, no growth", flush=True)


def main() -> None:
    with temporary_site() as site:
        for placement in PLACEMENTS:
            soak(Path(sys.argv[1]).resolve() / "mvx/nginx", placement, site)


if __name__ == "__main__":
    run_main(main)
