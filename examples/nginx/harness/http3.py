"""Fetches over HTTP/3, with gtlsclient."""

import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from examples.harness.http1 import summary
from examples.harness.outcome import TIMEOUT_S, require
from examples.harness.server import LOOPBACK, Server


def http3(server: Server, targets: Sequence[str], *options: str) -> list[str]:
    """Returns the statuses, then a summary of each body, of one connection."""
    with tempfile.TemporaryDirectory(dir=server.folder) as downloads:
        output = subprocess.run(
            [
                "gtlsclient",
                "--exit-on-all-streams-close",
                "--no-quic-dump",
                "--no-http-dump",
                f"--download={downloads}",
                *options,
                LOOPBACK,
                str(server.port),
                *(f"https://localhost{target}" for target in targets),
            ],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=TIMEOUT_S,
            check=True,
        ).stdout.decode(errors="replace")
        statuses = sorted(re.findall(r"stream (\w+) \[:status: (\d+)\]", output))
        require(len(statuses) >= len(targets), f"no HTTP/3 reply:\n{output[-2000:]}")
        files = sorted(Path(downloads).iterdir())
        return [str(statuses), *(f"{f.name}: {summary(f.read_bytes())}" for f in files)]
