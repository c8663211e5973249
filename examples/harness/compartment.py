"""What `mvx explain` says is in a module's compartment."""

import json
import os
import re
import subprocess
from pathlib import Path

from examples.harness.outcome import require


class Compartment:
    def __init__(self, module: Path) -> None:
        mvx = Path(os.environ["MVX_BUILD_DIR"]) / "bin/mvx"
        explained = json.loads(
            subprocess.check_output([mvx, "explain", "--json", module])
        )

        def names(key: str) -> set[str]:
            return {each["name"] for each in explained[key]}

        self.gates = names("gates")
        self.inside = self.gates | names("members")
        self.outside = {*explained["outside"], *names("trusted")} - self.inside

    def require_gates(self, *names: str) -> None:
        missing = set(names) - self.gates
        require(not missing, f"not gates: {sorted(missing)}")

    def require_all(self, what: str, pattern: str, least: int) -> None:
        """Requires that every function whose name starts with `pattern` is inside.

        `least` keeps a pattern that has gone stale from passing.
        """
        matches = re.compile(pattern).match
        outside = sorted(filter(matches, self.outside))
        require(not outside, f"{what}: not in the compartment: {outside}")
        count = len(list(filter(matches, self.inside)))
        require(count >= least, f"{what}: only {count} functions, not {least}")
        print(f"ok  {what}: all {count} functions are in the compartment", flush=True)
