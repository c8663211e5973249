"""nginx's throughput, with the server on one processor and wrk on another."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.harness.case import FOLDER, PROJECT, TOOLCHAIN, Case, make_media
from examples.harness.outcome import eventually, require
from examples.harness.server import LOOPBACK, free_port

BUILDS = TOOLCHAIN / "examples/nginx"
MP4_BUILDS = FOLDER / "nginx-mp4"
SECONDS = 2
CONFIGURATION = """
daemon off; master_process off; pid nginx.pid;
events {{}}
http {{
    access_log off; sendfile on; keepalive_requests 1000000;
    server {{ listen {address}; root {root}; location ~ mp4$ {{ mp4; }} }}
}}
"""
BROWSER_HEADERS = [
    "User-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
    "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "Accept-Language: en-US,en;q=0.5",
    "Accept-Encoding: gzip, deflate, br",
    "Referer: http://localhost/index.html",
    "Cookie: session=0123456789abcdef0123456789abcdef",
    "Connection: keep-alive",
]


def throughput(build: Path, path: str) -> Callable[[], float]:
    def measure() -> float:
        processors = sorted(os.sched_getaffinity(0))
        address = f"{LOOPBACK}:{free_port()}"
        client = ["taskset", "-c", str(processors[-1]), "wrk", "-t1", "-c50"]
        client += [f"-d{SECONDS}s", *(f"-H{header}" for header in BROWSER_HEADERS)]
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            text = CONFIGURATION.format(address=address, root=FOLDER)
            (folder / "nginx.conf").write_text(text)
            command = ["taskset", "-c", str(processors[0]), f"{build}/nginx"]
            command += ["-p", name, "-c", "nginx.conf", "-e", "stderr"]
            with subprocess.Popen(command) as server:
                try:
                    eventually((folder / "nginx.pid").exists, "nginx did not start")
                    url = f"http://{address}/{path}"
                    report = subprocess.check_output([*client, url], text=True)
                finally:
                    server.terminate()
        require("Non-2xx" not in report and "errors" not in report, report)
        return float(re.findall(r"Requests/sec: *([\d.]+)", report)[0])

    return measure


def build_servers() -> None:
    """With the whole list, and with its sections up to the MP4 module's."""
    script = PROJECT / "examples/nginx/build"
    subprocess.run([script, BUILDS], check=True, stdout=sys.stderr)
    MP4_BUILDS.mkdir(parents=True, exist_ok=True)
    whole = (PROJECT / "annotations/nginx.list").read_text()
    (MP4_BUILDS / "nginx.list").write_text(whole[: whole.index("## HTTP/1")])
    environment = os.environ | {"MVX_LIST_DIR": str(MP4_BUILDS)}
    command = [str(script), str(MP4_BUILDS), "mvx"]
    subprocess.run(command, check=True, stdout=sys.stderr, env=environment)


def nginx() -> Iterator[Case]:
    build_servers()
    (FOLDER / "4k.bin").write_bytes(bytes(4096))
    paths = {"HTTP/1, 4 KB file": "4k.bin"}
    for seconds in [20, 600]:
        movie = make_media(
            f"{seconds}s.mp4",
            f"-f lavfi -i testsrc=size=160x120:rate=25:duration={seconds}"
            f" -f lavfi -i sine=sample_rate=22050:duration={seconds}"
            " -c:v libx264 -preset veryfast -pix_fmt yuv420p -g 50 -b:a 32k"
            " -movflags +faststart",
        )
        start = seconds // 2
        name = f"MP4, 4 s of a {seconds} s movie"
        paths[name] = f"{movie.name}?start={start}&end={start + 4}"
    for gates, builds in [("MP4 gates", MP4_BUILDS), ("all gates", BUILDS)]:
        for name, path in paths.items():
            mvx = throughput(builds / "mvx", path)
            plain = throughput(BUILDS / "plain", path)
            yield Case(f"nginx, {gates}: {name}", "req/s", mvx, "plain", plain)
