"""Compares what a shell command prints in each build's folder."""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from examples.harness.comparison import compare
from examples.harness.outcome import Log, require

COMMAND_TIMEOUT_S = 1800


@dataclass
class Command:
    name: str
    script: str
    """Must succeed. It starts in DIR/plain or DIR/mvx, which is also `$BUILD`.

    `$PLAIN` is always DIR/plain, and `$SCRATCH` an empty folder.
    """
    least_gates: int
    results: str = ".+"
    """Matches the parts of the output that count, and do not vary between runs."""

    def observe(self, build: Path, placement: str) -> tuple[list[str], int]:
        with tempfile.TemporaryDirectory(prefix="mvx-example-") as name:
            log, transcript = Log(Path(name, "mvx.log")), Path(name, "output")
            scratch = Path(name, "scratch")
            scratch.mkdir()
            limit = ["timeout", "--kill-after=5", str(COMMAND_TIMEOUT_S)]
            # A file, since a pipe would stay open in any process that is left.
            with transcript.open("w") as output:
                status = subprocess.run(
                    [*limit, "bash", "-euo", "pipefail", "-c", self.script],
                    cwd=build,
                    env={
                        **os.environ,
                        **log.environment(placement),
                        "LC_ALL": "C",
                        "BUILD": str(build),
                        "PLAIN": str(build.with_name("plain")),
                        "SCRATCH": str(scratch),
                    },
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    check=False,
                ).returncode
            text = transcript.read_text(errors="backslashreplace")
            require(
                status == 0 and not log.reports(),
                f"{self.name}, {placement}: status {status} in {build}\n"
                f"{text[-2000:]}\n{log.reports()[:4000]}",
            )
            return re.findall(self.results, text, re.MULTILINE), log.gates()

    def compare(self, folder: Path) -> None:
        compare(self.name, self.observe, folder, self.least_gates)
