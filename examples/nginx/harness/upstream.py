"""Runs nginx-tests on both builds. Usage: upstream.py DIR CHECKOUT [FILE...].

The output of each failure is kept in DIR/upstream-tests/.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from examples.harness.outcome import PLACEMENTS, Log, require, run_main

FILE_TIMEOUT_S = 300


@dataclass
class Result:
    verdict: str
    gates: int


def prove(test: Path, binary: Path, placement: str, transcript: Path) -> Result:
    # As root, workers would become a user who cannot read the tests' files.
    user = "user root; " if os.geteuid() == 0 else ""
    with tempfile.TemporaryDirectory(prefix="mvx-nginx-") as folder:
        log = Log(Path(folder) / "mvx.log")
        # A file, since a pipe would stay open in any process that is left.
        with transcript.open("w") as output:
            status = subprocess.run(
                ["timeout", "--kill-after=5", str(FILE_TIMEOUT_S), "prove", test.name],
                cwd=test.parent,
                env={
                    **os.environ,
                    **log.environment(placement),
                    "TEST_NGINX_BINARY": str(binary),
                    "TEST_NGINX_GLOBALS": f"{user}env MVX_OPTIONS;",
                },
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                check=False,
            ).returncode
        text = transcript.read_text(errors="replace")
        if status != 0 or log.reports():
            transcript.write_text(text + log.reports())
            return Result("failed", log.gates())
        transcript.unlink()
        return Result("skipped" if "Result: NOTESTS" in text else "passed", log.gates())


def run_file(test: Path, folder: Path) -> dict[str, Result]:
    def run(name: str, flavour: str) -> Result:
        transcript = folder / f"upstream-tests/{test.stem}.{name}.log"
        return prove(test, folder / flavour / "nginx", name, transcript)

    results = {"plain": run("plain", "plain")}
    if results["plain"].verdict == "passed":
        results |= {placement: run(placement, "mvx") for placement in PLACEMENTS}
    verdicts = ", ".join(f"{name} {r.verdict}" for name, r in results.items())
    print(f"{test.name}: {verdicts}", flush=True)
    return results


def main() -> None:
    folder, checkout = (Path(argument).resolve() for argument in sys.argv[1:3])
    tests = []
    for pattern in sys.argv[3:] or ["*.t"]:
        matches = sorted(checkout.glob(Path(pattern).name))
        require(matches, f"{checkout} has no {pattern}")
        tests += matches
    transcripts = folder / "upstream-tests"
    shutil.rmtree(transcripts, ignore_errors=True)
    transcripts.mkdir()

    with ThreadPoolExecutor(int(os.environ.get("JOBS", os.cpu_count() or 1))) as pool:
        files = list(pool.map(lambda test: run_file(test, folder), tests))

    plain = Counter(results["plain"].verdict for results in files)
    print("plain:", ", ".join(f"{count} {name}" for name, count in plain.items()))
    require(plain["passed"], "the plain build passed no file")
    all_passed = True
    for placement in PLACEMENTS:
        ran = [results[placement] for results in files if placement in results]
        passed = sum(result.verdict == "passed" for result in ran)
        gates = sum(result.gates for result in ran)
        print(f"{placement}: {passed} of {len(ran)} passed, {gates:,} gate entries")
        all_passed &= passed == len(ran) and gates > 0
    require(all_passed, f"files failed, or no gate ran; see {transcripts}")


if __name__ == "__main__":
    run_main(main)
