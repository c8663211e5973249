"""Configures the test suite. Run it with BUILD/bin/mvx-lit test/PATH."""

# lit provides `config` and `lit_config`.
# ruff: noqa: F821

import os
import sys
from pathlib import Path

import lit.formats

if "build" not in lit_config.params:
    lit_config.fatal("run the tests with build/bin/mvx-lit, or scripts/test")

source = Path(__file__).resolve().parent
build = Path(lit_config.params["build"])
llvm_bin = Path(lit_config.params["llvm_bin"])
plugin = build / "lib/mvx/MVXPlugin.so"

config.name = "PMVX"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".c", ".cpp", ".ll", ".test"]
config.excludes = ["Inputs", "support"]
config.test_source_root = str(source)
config.test_exec_root = str(build / "test")
config.environment["PATH"] = f"{llvm_bin}{os.pathsep}{os.environ['PATH']}"

inputs = f"-I{source}/Inputs"
plain = f"{inputs} -isystem {build}/lib/mvx/include"
matrix = f"{sys.executable} {source}/support/matrix.py"
config.substitutions += [
    (rf"%{name}\b", str(text))
    for name, text in {
        "mvxcc": f"{build}/bin/mvx-clang {inputs}",
        "mvxcxx": f"{build}/bin/mvx-clang++ {inputs}",
        "plaincc": f"{llvm_bin}/clang {plain}",
        "plaincxx": f"{llvm_bin}/clang++ {plain}",
        "mvx": build / "bin/mvx",
        "opt": f"{llvm_bin}/opt -load-pass-plugin={plugin}",
        "plugin": plugin,
        "bin": build / "bin",
        "libexec": build / "libexec/mvx",
        "like_plain": f"{source}/support/like-plain {build}/bin %s %t",
        "caught": f"{source}/support/caught %t",
        "clean": f"{matrix} clean",
        "stopped": f"{matrix} stopped",
    }.items()
]
