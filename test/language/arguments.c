// Every way of passing a value, into a gate, between members and to a call-out.
//
// RUN: %like_plain -lm

#include <complex.h>
#include <mvx.h>
#include <stdio.h>

typedef float quad __attribute__((vector_size(16)));
typedef int (*unary)(int);

struct pair {
  double real;
  int count;
};
struct large {
  long values[9];
  unary apply;
};
struct __attribute__((aligned(64))) aligned {
  char byte;
};

static int twice(int value) { return 2 * value; }

#define FUNCTIONS(ROLE, NAME)                                                  \
  ROLE signed char NAME##_narrow(_Bool flag, signed char a, unsigned short b,  \
                                 float c) {                                    \
    return (signed char)(flag + a + b + (int)c);                               \
  }                                                                            \
  ROLE struct pair NAME##_pair(struct pair in) {                               \
    return (struct pair){in.real * 2, in.count + 1};                           \
  }                                                                            \
  ROLE struct large NAME##_large(struct large in, struct aligned other) {      \
    in.values[8] = in.apply((int)in.values[0]) + other.byte +                  \
                   (long)((unsigned long)&other % 64);                         \
    return in;                                                                 \
  }                                                                            \
  ROLE long double NAME##_extended(long double a, __int128 b, int c) {         \
    return a / 3 + (long double)(b / c >> 64);                                 \
  }                                                                            \
  ROLE long double complex NAME##_complex(double complex a, float complex b) { \
    return a * b / (a + 1);                                                    \
  }                                                                            \
  ROLE quad NAME##_vector(quad a, quad b) { return a * b; }                    \
  ROLE unary NAME##_code(unary given) { return given(1) ? given : twice; }     \
  ROLE long NAME##_many(int a, int b, int c, int d, int e, int f, int g,       \
                        double h, char i, long j) {                            \
    return a + b + c + d + e + f + g + (long)h + i + j;                        \
  }

#define CALLS(NAME)                                                            \
  do {                                                                         \
    struct large given = {{seed}, twice};                                      \
    struct large large = NAME##_large(given, (struct aligned){3});             \
    struct pair pair = NAME##_pair((struct pair){1.5, seed});                  \
    long double complex product = NAME##_complex(seed + 2 * I, 3 - I);         \
    printf("%d %g %d %ld %ld %d %.20Lg %Lg %g %d %ld\n",                       \
           NAME##_narrow(1, -100, seed, 2.5F), pair.real, pair.count,          \
           large.values[8], given.values[8], large.apply(4),                   \
           NAME##_extended(1, (__int128)seed << 100, 3), cimagl(product),      \
           NAME##_vector((quad){1, 2, 3, seed}, (quad){5, 6, 7, 8})[3],        \
           NAME##_code(twice)(seed),                                           \
           NAME##_many(1, 2, 3, 4, 5, 6, seed, 8, 9, 10));                     \
  } while (0)

FUNCTIONS(MVX_UNTRUSTED, gate)
FUNCTIONS(MVX_TRUSTED, trusted)
FUNCTIONS(__attribute__((noinline)), member)

MVX_UNTRUSTED void inside(int seed) {
  CALLS(gate);
  CALLS(trusted);
  CALLS(member);
}

int main(int argc, char **argv) {
  int seed = argc + (argv != NULL);
  CALLS(gate);
  inside(seed);
}
