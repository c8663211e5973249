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


def throughput(flavour: str, path: str) -> Callable[[], float]:
    def measure() -> float:
        processors = sorted(os.sched_getaffinity(0))
        address = f"{LOOPBACK}:{free_port()}"
        client = ["taskset", "-c", str(processors[-1]), "wrk", "-t1", "-c50"]
        client += [f"-d{SECONDS}s", *(f"-H{header}" for header in BROWSER_HEADERS)]
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            text = CONFIGURATION.format(address=address, root=FOLDER)
            (folder / "nginx.conf").write_text(text)
            command = ["taskset", "-c", str(processors[0]), f"{BUILDS}/{flavour}/nginx"]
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


def nginx() -> Iterator[Case]:
    command = [PROJECT / "examples/nginx/build", BUILDS]
    subprocess.run(command, check=True, stdout=sys.stderr)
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
    for name, path in paths.items():
        mvx, plain = throughput("mvx", path), throughput("plain", path)
        yield Case(f"nginx {name}", "req/s", mvx, "plain", plain)
