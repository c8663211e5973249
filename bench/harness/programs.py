"""Benchmarks of small programs: short gates, long gates, and the tools."""

import subprocess
from collections.abc import Iterator

from bench.harness.case import (
    COMPILERS,
    FLAGS,
    FOLDER,
    PROJECT,
    TOOLCHAIN,
    Case,
    build,
    elapsed_ms,
    make_media,
    printed,
)


def gates() -> Iterator[Case]:
    plain, mvx = build("gates", "plain"), build("gates", "mvx")
    getppid = "getppid", printed(plain, "getppid")
    yield Case("empty gate", "ns", printed(mvx, "empty"), *getppid)
    for options in ["variants=4", "placement=process"]:
        measure = printed(mvx, "empty", options=options)
        yield Case(f"empty gate, {options}", "ns", measure, *getppid)

    small, large = printed(mvx, "pages", "1"), printed(mvx, "pages", "4096")
    yield Case("gate on 8 pages, 1 MiB heap", "ns", small, *getppid)
    yield Case("gate on 8 pages, 4 GiB heap", "ns", large, "1 MiB heap", small)

    write = printed(mvx, "checked")
    yield Case(
        "checked call-out: write", "ns", write, "plain", printed(plain, "checked")
    )
    yield Case("opaque call-out, 20 lines", "ns", printed(mvx, "opaque"), *getppid)


def decoders() -> Iterator[Case]:
    plain, mvx = build("decode", "plain"), build("decode", "mvx")
    for size in ["160x120", "1920x1080"]:
        for kind in ["png", "jpg"]:
            recipe = f"-f lavfi -i mandelbrot=size={size} -frames:v 1 -q:v 3"
            file = make_media(f"{size}.{kind}", recipe)
            for placement in ["auto", "thread"]:
                measure = printed(mvx, file, options=f"placement={placement}")
                name = f"decode {file.name}, {placement}"
                yield Case(name, "ns", measure, "plain", printed(plain, file))


def tools() -> Iterator[Case]:
    def compare(name: str, commands: dict[str, list[str]], runs: int = 1) -> Case:
        mvx, plain = (elapsed_ms(*commands[key], runs=runs) for key in ["mvx", "plain"])
        return Case(name, "ms", mvx, "plain", plain)

    for name in ["gates", "decode"]:
        source = str(PROJECT / f"bench/{name}.c")
        stems = {flavour: f"{FOLDER}/{name}-{flavour}" for flavour in COMPILERS}
        compiling = {
            flavour: [*COMPILERS[flavour], *FLAGS, "-c", source, "-o", f"{stem}.o"]
            for flavour, stem in stems.items()
        }
        linking = {
            flavour: [*COMPILERS[flavour], f"{stem}.o", "-lm", "-o", stem]
            for flavour, stem in stems.items()
        }
        for command in [*compiling.values(), *linking.values()]:
            subprocess.run(command, check=True)
        yield compare(f"compile {name}.c", compiling)
        yield compare(f"link {name}.o", linking)

    starting = {flavour: [f"{FOLDER}/gates-{flavour}"] for flavour in COMPILERS}
    yield compare("start, one gate, exit", starting, runs=100)
    program = FOLDER / "decode-mvx"
    explain = elapsed_ms(TOOLCHAIN / "bin/mvx", "explain", program, runs=5)
    yield Case("mvx explain", "ms", explain, "nm", elapsed_ms("nm", program, runs=5))
