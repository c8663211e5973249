// Variadic calls and va_lists, into a gate, between members and out again.
//
// RUN: %like_plain

#include <mvx.h>
#include <stdarg.h>
#include <stdio.h>

struct wide {
  long parts[5];
};
struct mixed {
  double real;
  long whole;
};

static int seven(void) { return 7; }

static double sum_list(const char *kinds, va_list values) {
  double sum = 0;
  for (; *kinds; ++kinds) {
    if (*kinds == 'i')
      sum += va_arg(values, int);
    if (*kinds == 'd')
      sum += va_arg(values, double);
    if (*kinds == 'L')
      sum += (double)va_arg(values, long double);
    if (*kinds == 'w')
      sum += (double)va_arg(values, struct wide).parts[4];
    if (*kinds == 'm')
      sum += (double)va_arg(values, struct mixed).whole;
    if (*kinds == 'f')
      sum += va_arg(values, int (*)(void))();
  }
  return sum;
}

#define SUM(ROLE, NAME)                                                        \
  ROLE double NAME(const char *kinds, ...) {                                   \
    va_list values;                                                            \
    va_list again;                                                             \
    va_start(values, kinds);                                                   \
    va_copy(again, values);                                                    \
    double sum = sum_list(kinds, values) + sum_list(kinds, again);             \
    va_end(again);                                                             \
    va_end(values);                                                            \
    va_start(values, kinds);                                                   \
    sum += sum_list(kinds, values);                                            \
    va_end(values);                                                            \
    return sum;                                                                \
  }

SUM(MVX_UNTRUSTED, gate)
SUM(MVX_TRUSTED, trusted)
SUM(static, member)

static void call(double (*sum)(const char *, ...)) {
  printf("%g %g\n", sum(""),
         sum("fidLwmiiiiiidddddddddf", seven, 1, 2.5, 3.25L,
             (struct wide){{[4] = 4}}, (struct mixed){1, 5}, 1, 2, 3, 4, 5, 6,
             .1, .2, .3, .4, .5, .6, .7, .8, .9, seven));
}

static void say(const char *format, ...) {
  char text[128];
  va_list values;
  va_start(values, format);
  vsnprintf(text, sizeof(text), format, values);
  va_end(values);
  puts(text);
}

MVX_UNTRUSTED void inside(double (*sum)(const char *, ...)) {
  call(sum);
  printf("%g %g %g\n", gate("id", 1, .5), trusted("L", 2.L),
         member("f", seven));
  say("%s %d %g %Lg %c", "text", 1, 2.5, 3.5L, 'c');
}

MVX_UNTRUSTED double list_gate(const char *kinds, va_list values) {
  return sum_list(kinds, values);
}

static double through_list(const char *kinds, ...) {
  va_list values;
  va_start(values, kinds);
  double sum = list_gate(kinds, values);
  va_end(values);
  return sum;
}

int main(void) {
  call(gate);
  call(through_list);
  inside(gate);
  inside(trusted);
  inside(member);
}
