// MVX_OPTIONS, the program's own defaults, and the log.
//
// RUN: %mvxcc -O2 %s -o %t
// RUN: %t 2>&1 | FileCheck %s --check-prefix=STATS
// STATS: MVX: gates=2 callouts=2 lines={{[1-9][0-9]*}} divergences=0
// RUN: env MVX_OPTIONS=' variants=4, placement=process::stats=0 ' %t 2>&1 | count 0
//
// RUN: not env MVX_OPTIONS=variant=3 %t 2>&1 | FileCheck %s --check-prefix=KEY
// KEY: FATAL: MVX: MVX_OPTIONS: unknown option 'variant'; help=1 lists
// RUN: for bad in variants=1 variants=5 variants=3x variants placement=isolate stats=-1; do \
// RUN:   not env MVX_OPTIONS=$bad %t 2>&1 | FileCheck %s --check-prefix=VALUE || exit; done
// VALUE: FATAL: MVX: MVX_OPTIONS: '{{.*}}' is not a value of '{{[a-z]+}}', which takes
//
// RUN: env MVX_OPTIONS=help=1 %t 2>&1 | FileCheck %s --check-prefix=HELP
// HELP: placement=auto (auto|thread|process)
//
// A relative path is relative to where the program started.
// RUN: rm -rf %t.d && mkdir %t.d && cd %t.d
// RUN: not --crash env MVX_OPTIONS='log_path="a %%s: log"' %t bad 2>&1 | not grep MVX
// RUN: FileCheck %s --check-prefix=REPORT --implicit-check-not=0x < 'a %%s: log'
// REPORT: ERROR: MVX: protected-write in gate count
// REPORT: divergences=1
// RUN: not --crash env MVX_OPTIONS=show_addresses=1 %t bad 2>&1 | grep 'address: 0x'
//
// The report needs no symbols, and the program's handler cannot outlive it.
// RUN: llvm-strip %t -o %t.stripped
// RUN: %stopped protected-write %t.stripped bad | grep 'SUMMARY.*options.c:[0-9]* in count'

#include <mvx.h>
#include <signal.h>
#include <unistd.h>

const char *__mvx_default_options(void) { return "stats=1"; }

MVX_UNTRUSTED void count(char *into) { *into += getpid() != 0; }

int main(int argc, char **argv) {
  char byte = 0;
  signal(SIGABRT, _exit);
  count(&byte);
  count(argc > 1 && chdir("/") == 0 ? (char *)"text" : argv[0]);
  return byte - 1;
}
