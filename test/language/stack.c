// alloca, variable-length arrays, large and aligned frames, deep recursion, and
// tail calls that must not grow the stack.
//
// RUN: %like_plain

#include <alloca.h>
#include <mvx.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

MVX_TRUSTED long host_sum(const unsigned char *bytes, long size) {
  long sum = 0;
  for (long i = 0; i < size; ++i)
    sum += bytes[i];
  return sum;
}

MVX_TRUSTED void host_fill(unsigned char *bytes, long size) {
  memset(bytes, 3, size);
}

static long recurse(long depth, const long *above) {
  long here[3] = {depth, *above, 1};
  return depth == 0 ? *above : recurse(depth - 1, &here[depth % 3]) + here[2];
}

typedef long (*step)(long, long);
static long odd(long left, long sum);
static long even(long left, long sum) {
  if (left == 0)
    return sum;
  __attribute__((musttail)) return odd(left - 1, sum + 2);
}
step steps[] = {even, odd};
static long odd(long left, long sum) {
  __attribute__((musttail)) return steps[left % 2](left - (left > 0), sum + 1);
}

MVX_UNTRUSTED long run(int size) {
  long sum = 0;
  for (int round = 0; round < 2000; ++round) {
    unsigned char sized[size * 100000 + round];
    sized[round] = (unsigned char)round;
    sum += round % 500 ? sized[round] : host_sum(sized + round, 1);
  }
  for (int round = 1; round < 50; ++round) {
    unsigned char *taken = alloca(size + round * 37L);
    host_fill(taken, round);
    sum += taken[round - 1];
  }
  _Alignas(4096) unsigned char large[1 << 20];
  memset(large, size, sizeof(large));
  sum += host_sum(large, sizeof(large)) + (long)((uintptr_t)large % 4096);
  return sum + recurse(20000, &sum) + even(10000000, 0);
}

int main(int argc, char **argv) {
  for (int i = 0; i < 3; ++i)
    printf("%ld\n", run(argc + i + !argv));
}
