"""Watches and signals the processes of a running server.c.

    observe.py SCENARIO PROGRAM ARGS...

Every scenario also requires that no process outlives the program.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

OWNER = "the host"


def status(pid: int) -> dict[str, str]:
    """Returns nothing for a process that is gone."""
    with suppress(OSError):
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
        return {k: v.strip() for k, _, v in (line.partition(":") for line in lines)}
    return {}


def children(parent: int, name: str) -> list[int]:
    pids = (int(entry) for entry in os.listdir("/proc") if entry.isdigit())
    wanted = {"PPid": str(parent), "Name": name}.items()
    return [pid for pid in pids if wanted <= status(pid).items()]


def state(pid: int) -> str:
    return status(pid).get("State", "Z")[0]


def eventually(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, what
        time.sleep(0.01)


def mappings(pid: int) -> list[list[str]]:
    return [row.split() for row in Path(f"/proc/{pid}/maps").read_text().splitlines()]


def holds(pid: int, needle: bytes, named: str = "") -> bool:
    """Searches the private, writable mappings whose name ends with `named`."""
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for span, permissions, *_, name in mappings(pid):
            begin, end = (int(bound, 16) for bound in span.split("-"))
            if permissions == "rw-p" and name.endswith(named):
                memory.seek(begin)
                if needle in memory.read(end - begin):
                    return True
    return False


class Server:
    def __init__(self, command: list[str]) -> None:
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env={"MVX_OPTIONS": "placement=process", "OWNER": OWNER},
        )
        assert self.answers()
        [self.monitor] = children(self.process.pid, "mvx-monitor")
        [self.follower] = children(self.monitor, "mvx-follower")
        self.helpers = (self.monitor, self.follower)

    def answers(self) -> bool:
        assert self.process.stdin and self.process.stdout
        with suppress(BrokenPipeError):
            self.process.stdin.write(b".")
        return self.process.stdout.read(1) == b"."

    def expect_exit(self, code: int) -> None:
        assert self.process.wait(timeout=20) == code, self.process.returncode

    def quit(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()
        self.expect_exit(0)
        assert not any(map(status, self.helpers)), "helpers were not reaped"


def signal_idle(server: Server, victim: int, number: int) -> None:
    os.kill(victim, number)
    server.expect_exit(-signal.SIGABRT)


def signal_busy(server: Server, victim: int, number: int) -> None:
    os.kill(victim, number)
    eventually(lambda: not server.answers(), "the program went on")
    server.expect_exit(-signal.SIGABRT)


def kill_program(server: Server) -> None:
    server.process.kill()
    server.expect_exit(-signal.SIGKILL)


def stop_program(server: Server) -> None:
    server.process.send_signal(signal.SIGSTOP)
    eventually(lambda: state(server.process.pid) == "T", "it did not stop")
    server.process.send_signal(signal.SIGCONT)
    assert server.answers()
    server.quit()


def terminate_helpers(server: Server) -> None:
    for pid in server.helpers:
        os.kill(pid, signal.SIGTERM)
    time.sleep(0.2)
    assert server.answers()
    server.quit()


def idle(server: Server) -> None:
    threads = [
        int(thread)
        for pid in (server.process.pid, *server.helpers)
        for thread in os.listdir(f"/proc/{pid}/task")
    ]

    def wakeups() -> list[str]:
        return [status(thread)["voluntary_ctxt_switches"] for thread in threads]

    eventually(lambda: all(state(t) == "S" for t in threads), "a thread spins")
    time.sleep(0.2)
    before = wakeups()
    time.sleep(1)
    assert wakeups() == before, "a thread polls"
    server.quit()


def confined(server: Server) -> None:
    def descriptors(pid: int) -> list[str]:
        return sorted(os.readlink(fd) for fd in Path(f"/proc/{pid}/fd").iterdir())

    assert len(descriptors(server.process.pid)) == 3
    assert descriptors(server.follower) == []
    assert all("pidfd" in d or "signalfd" in d for d in descriptors(server.monitor))
    wanted = {"Seccomp": "2", "NoNewPrivs": "1", "TracerPid": str(server.monitor)}
    assert wanted.items() <= status(server.follower).items()

    secret = f"secret of {OWNER}".encode()
    assert holds(server.process.pid, secret, named="[heap]")
    for pid in server.helpers:
        assert not holds(pid, secret)
        assert os.getpgid(pid) == server.monitor
        assert not any("libc" in row[-1] or "wx" in row[1] for row in mappings(pid))
        limits = Path(f"/proc/{pid}/limits").read_text()
        assert "Max core file size 0 0" in " ".join(limits.split())

    [channel] = [row[0] for row in mappings(server.follower) if row[1].endswith("s")]
    begin, end = (int(bound, 16) for bound in channel.split("-"))
    assert end - begin < 1 << 19, "the follower maps more than one channel"
    server.quit()


SCENARIOS: dict[str, Callable[[Server], None]] = {
    "kill-follower": lambda s: signal_idle(s, s.follower, signal.SIGKILL),
    "stop-follower": lambda s: signal_idle(s, s.follower, signal.SIGSTOP),
    "kill-monitor": lambda s: signal_idle(s, s.monitor, signal.SIGKILL),
    "stop-monitor": lambda s: signal_busy(s, s.monitor, signal.SIGSTOP),
    "kill-busy-follower": lambda s: signal_busy(s, s.follower, signal.SIGKILL),
    "kill-program": kill_program,
    "stop-program": stop_program,
    "terminate-helpers": terminate_helpers,
    "idle": idle,
    "confined": confined,
}


def main() -> None:
    server = Server(sys.argv[2:])
    try:
        SCENARIOS[sys.argv[1]](server)
    finally:
        server.process.kill()
    eventually(lambda: all(state(p) == "Z" for p in server.helpers), "one survived")


if __name__ == "__main__":
    main()
