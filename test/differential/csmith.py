"""Compares plain and protected builds of random programs.

    csmith.py BIN FOLDER FIRST_SEED COUNT [JOBS]

The seed also chooses the optimisation level, the placement, the number of
variants, and which functions are gates or trusted. The files of a program whose
builds disagree stay in FOLDER.
"""

import os
import random
import re
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# A program that takes the plain build longer is probably in an endless loop.
PLAIN_TIMEOUT_S = 0.3
PROTECTED_TIMEOUT_S = 300


def generate(seed, folder, choose):
    features = [
        choose.choice([f"--{name}", f"--no-{name}"])
        for name in [
            "volatiles",
            "packed-struct",
            "bitfields",
            "unions",
            "inline-function",
        ]
    ]
    size = ["--max-funcs", "5", "--max-block-depth", "4", "--max-array-dim", "2"]
    command = ["csmith", "--seed", str(seed), *size, *features, "-o", "random.c"]
    subprocess.run(command, cwd=folder, check=True)
    names = sorted(set(re.findall(r"func_\d+", (folder / "random.c").read_text())))
    roles = {name: choose.choice(["", "", "trusted", "untrusted"]) for name in names}
    roles["func_1"] = "untrusted"
    roles["main"] = choose.choice(["", "untrusted"])
    entries = [f"fun:{name}={role}\n" for name, role in roles.items() if role]
    (folder / "roles.list").write_text("".join(entries))


def compare(tools, folder, seed):
    choose = random.Random(seed)
    generate(seed, folder, choose)

    def run(*command, **options):
        return subprocess.run(
            command, cwd=folder, capture_output=True, text=True, check=False, **options
        )

    compile_ = [tools / "mvx-clang", "-w", "-I/usr/include/csmith", "random.c", "-o"]
    run(*compile_, "plain", "-fno-mvx-partition", "-fuse-ld=lld").check_returncode()
    try:
        plain = run("./plain", timeout=PLAIN_TIMEOUT_S)
    except subprocess.TimeoutExpired:
        return "too slow"
    if plain.returncode != 0:
        return "crashes plain"

    flags = [choose.choice(["-O0", "-O1", "-O2", "-O3", "-Os"])]
    flags += choose.choice([[], [], ["-no-pie", "-fno-pic"], ["-march=native"]])
    placement = choose.choice(["thread", "process", "auto"])
    options = f"stats=1:placement={placement}:variants={choose.randint(2, 4)}"
    result = run(*compile_, "protected", "-fmvx-list=roles.list", *flags)
    if result.returncode == 0:
        environment = {**os.environ, "MVX_OPTIONS": options}
        result = run("./protected", env=environment, timeout=PROTECTED_TIMEOUT_S)
    gates_ran = re.search(r"gates=[1-9].* divergences=0", result.stderr)
    if result.returncode == 0 and result.stdout == plain.stdout and gates_ran:
        return "agree"
    print(f"seed {seed}: {' '.join(flags)} {options}\n{result.stderr}", flush=True)
    return "disagree"


def main():
    tools, root = (Path(argument).resolve() for argument in sys.argv[1:3])
    first, count, jobs = (*map(int, sys.argv[3:]), 1)[:3]

    def try_seed(seed):
        folder = root / str(seed)
        folder.mkdir(parents=True, exist_ok=True)
        verdict = compare(tools, folder, seed)
        if verdict != "disagree":
            shutil.rmtree(folder)
        return verdict

    with ThreadPoolExecutor(jobs) as pool:
        verdicts = Counter(pool.map(try_seed, range(first, first + count)))
    print(", ".join(f"{number} {name}" for name, number in verdicts.most_common()))
    sys.exit(verdicts["disagree"] > 0 or verdicts["agree"] < count / 2)


if __name__ == "__main__":
    main()
