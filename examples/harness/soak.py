"""Looks for leaks in a protected server.

A reload may replace the workers, and their leaks with them. So each round is
compared with its own start, as well as with the first round.
"""

import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from examples.harness.outcome import PLACEMENTS, require
from examples.harness.server import Server, read_proc

LEAST_GATES = 1_000_000
ROUNDS = 5
# The quarantine moves blocks about, so the heap and the windows over it take
# more than one pass to reach their size.
WARM_UP_PASSES = 3
WARM_UP_REQUESTS = 5_000
# The plain build's allocator drifts too. This is 12 bytes for each gate of a round.
SLACK_KIB = 2048

Work = Callable[[Server, int], None]
"""Sends that many requests."""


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


def usage_after(work: Work, server: Server, count: int) -> Usage:
    work(server, count)
    time.sleep(1)  # For the workers to close the last connections.

    pids = server.processes()
    status = "".join(read_proc(pid, "status") for pid in pids)
    sizes = re.findall(
        r"^(?:RssAnon|RssShmem|VmPTE|VmSwap):\s*(\d+)", status, re.MULTILINE
    )
    descriptors = sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids)
    return Usage(sum(map(int, sizes)), descriptors, len(pids))


def soak(
    kind: type[Server], folder: Path, site: Path, work: Work, round_requests: int
) -> None:
    for placement in PLACEMENTS:
        server = kind(folder / "mvx", placement, site)
        with server.serving():
            first = None
            for _ in range(ROUNDS):
                for _ in range(WARM_UP_PASSES):
                    warm = usage_after(work, server, WARM_UP_REQUESTS)
                end = usage_after(work, server, round_requests)
                first = first or end
                print(f"    {placement}: {end}", flush=True)
                require(end.within(warm), f"workers grew from {warm} to {end}")
                require(end.within(first), f"reloads grew it from {first} to {end}")
                server.reload()
        gates = server.log.gates()
        require(gates >= LEAST_GATES, f"only {gates} gates ran")
        print(
            f"ok  {placement}: {gates:,} gates, {ROUNDS} reloads, no growth", flush=True
        )
