// Floating point, with libm, errno and the rounding mode, and wide integers.
//
// RUN: %like_plain -lm -frounding-math
// RUN: %like_plain -lm -fno-math-errno -DNO_ENVIRONMENT

#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <mvx.h>
#include <stdio.h>

MVX_UNTRUSTED void functions(double x, float y, long double z) {
  int exponent = 0;
  double whole = 0;
  double fraction = frexp(x, &exponent) + modf(x, &whole);
  printf("%a %a %a %a %a %a\n", sin(x) + cos(x), pow(x, y), floor(x), round(x),
         fmod(x, y), fma(x, x, y));
  printf("%a %a %a %ld %ld %a %d %a\n", sqrt(x), fmin(x, y), ldexp(x, 3),
         lrint(x), lround(y), fraction, exponent, whole);
  printf("%a %a %La %La %La %La\n", expf(y), truncf(y), sqrtl(z), floorl(z),
         powl(z, x), fmaxl(z, x));
  __float128 wide = (__float128)x / 3 + z;
  _Float16 half = (_Float16)y;
  printf("%a %a %a\n", (double)wide, (double)(half * half),
         __builtin_powi(x, exponent));
}

MVX_UNTRUSTED unsigned long integers(unsigned __int128 a, long b, int shift) {
  _BitInt(200) huge = (_BitInt(200))a * b;
  long product = 0;
  return (unsigned long)(a / b + a % (b + 1) + (a >> shift) + huge / (b + 7)) +
         __builtin_mul_overflow(b, (long)a, &product) + __builtin_clzl(b) +
         __builtin_popcountl(b) + (unsigned long)((double)a / 1e30);
}

MVX_UNTRUSTED double third(double x, int mode) {
  if (mode >= 0)
    fesetround(mode);
  return x / 3 + (double)((long double)x / 7);
}

MVX_UNTRUSTED int domain(double x) {
  errno = 0;
  int before = errno;
  return (isnan(log(x)) != 0) + before + (errno == EDOM);
}

int main(int argc, char **argv) {
  functions(argc + 6.75, 2.5F, 3.1L + !argv);
  printf("%lu\n", integers(((unsigned __int128)argc << 100) + 12345, 977, 70));
#ifndef NO_ENVIRONMENT
  printf("%d\n", domain(-argc));
  printf("%d\n", errno == EDOM);
  double up = third(argc, FE_UPWARD);
  double still = third(argc, -1);
  fesetround(FE_DOWNWARD);
  double down = third(argc, -1);
  printf("%a %a %a\n", up, still, down);
#endif
}
