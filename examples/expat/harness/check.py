"""Compares protected expat with the plain build. Usage: check.py DIR."""

import sys
from functools import partial
from pathlib import Path

from examples.harness.commands import Command
from examples.harness.compartment import Compartment
from examples.harness.mutation import mutants, mutate, write_inputs
from examples.harness.outcome import run_main

MUTANT_COUNT = 2000
DOCUMENT = """<?xml version="1.0" encoding="{encoding}" standalone="no"?>
<!DOCTYPE shelf [
  <!ELEMENT shelf (book+, (note | x:tag)*)>
  <!ELEMENT note (#PCDATA | em)*>
  <!ATTLIST book id ID #REQUIRED kind (paper | cloth) "paper" tags NMTOKENS #IMPLIED>
  <!NOTATION png PUBLIC "-//Example//Image//EN">
  <!ENTITY % names "<!ENTITY author 'Ren&#233;e'>"> %names;
  <!ENTITY credit "<em>by &author;</em>">
]>
<shelf xmlns="urn:shelf" xmlns:x='urn:x'>
  <?index sorted?><!-- é -->
  <book id="b1" tags="  a   b " x:für="&author; &lt;&#x20AC;">Café\r\n&amp;</book>
  <note>&credit;<![CDATA[ <raw> ]] ]]></note><x:tag/>
</shelf>
"""
# Encoding's name: Python's codec.
ENCODINGS = {"UTF-8": "utf-8", "ISO-8859-1": "latin-1", "UTF-16": "utf-16"}

VERDICTS = r"^PASS: .*|^\d+%: Checks: .*"
# The tests bring their own handlers, allocators and encodings. CMake links them to
# the library's objects, for four hidden helpers. Here only those come from there.
RELINKED_TESTS = """
cd "$PLAIN/build/CMakeFiles/runtests.dir"
ld -r lib/*.o -o "$SCRATCH/helpers.o"
objcopy -w -G '_INTERNAL_*' -G 'testing*' -G unsignedCharToPrintable "$SCRATCH/helpers.o"
clang-19 tests/*.o "$SCRATCH/helpers.o" "$PLAIN/lib/libexpat.so" -o "$SCRATCH/runtests"
LD_LIBRARY_PATH=$BUILD/lib "$SCRATCH/runtests" -v
"""
# xmlwf exits with 2 if a document is not well-formed.
XMLWF = """
xmlwf() {
  LD_LIBRARY_PATH=$BUILD/lib "$PLAIN/bin/xmlwf" -k -d "$SCRATCH" "$@" || (($? == 2))
  (cd "$SCRATCH" && cksum *)
}
"""
COMMANDS = [
    Command("expat's tests", "build/tests/runtests -v", 10_000, VERDICTS),
    Command("expat's tests as C++", "build/tests/runtestspp -v", 10_000, VERDICTS),
    Command(
        "damaged documents in xmlwf, not rebuilt",
        XMLWF + "xmlwf -p -m ../inputs/*.xml; xmlwf -p -n -N -r ../inputs/*.xml",
        2 * MUTANT_COUNT,
    ),
    Command(
        "a 3 MB document in xmlwf, not rebuilt",
        XMLWF + "xmlwf -r ../source/testdata/largefiles/nes96.xml",
        100,
    ),
    Command("expat's tests, not rebuilt", RELINKED_TESTS, 10_000, VERDICTS),
]


def check_compartment(library: Path) -> None:
    compartment = Compartment(library)
    compartment.require_gates("XML_Parse", "XML_ParseBuffer", "XML_ResumeParser")
    compartment.require_all("the tokenizer", "(normal|little2|big2)_", 75)
    compartment.require_all("the library", "", 300)


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    check_compartment(folder / "mvx/lib/libexpat.so")

    originals = [
        DOCUMENT.format(encoding=name).encode(codec)
        for name, codec in ENCODINGS.items()
    ]
    damage = partial(mutate, alphabet=b"<>&%#;:='\"[]!?-/ ax1\0\r\xc3\xd8\xff")
    damaged = mutants(originals, MUTANT_COUNT, damage)
    write_inputs(folder / "inputs", ".xml", originals + damaged)
    for command in COMMANDS:
        command.compare(folder)


if __name__ == "__main__":
    run_main(main)
