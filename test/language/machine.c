// Inline assembly, SIMD intrinsics, and instructions whose result differs each
// time, which must run once.
//
// RUN: %like_plain
// RUN: %like_plain -march=native

#include <cpuid.h>
#include <mvx.h>
#include <stdint.h>
#include <stdio.h>
#include <x86intrin.h>

__attribute__((target("avx2,sse4.2,rdrnd"))) static long
with_extensions(int *values) {
  __m256i loaded = _mm256_loadu_si256((const __m256i *)(values + 1));
  __m256i mask = _mm256_cmpgt_epi32(loaded, _mm256_set1_epi32(4));
  __m256i gathered = _mm256_i32gather_epi32(values, loaded, 4);
  _mm256_maskstore_epi32(values + 16, mask, gathered);
  __m256i masked = _mm256_maskload_epi32(values + 17, mask);
  __m128i odd = _mm_lddqu_si128((const __m128i *)((char *)values + 3));
  unsigned long long random = 0;
  while (!_rdrand64_step(&random)) {
  }
  values[31] = (int)random;
  return _mm256_extract_epi32(masked, 5) + _mm_extract_epi8(odd, 1) +
         (long)_mm_crc32_u32(1, values[20]);
}

MVX_UNTRUSTED long run(int *values, int extensions) {
  uint64_t swapped = values[1];
  asm("bswapq %0" : "+r"(swapped));
  asm volatile("addl %1, %0" : "+m"(values[2]) : "i"(5) : "cc");
  int local = 4;
  unsigned char equal = 0;
  asm volatile("incl %0; cmpl $5, %0" : "+m"(local), "=@ccz"(equal));
  asm("" : "+r"(swapped));
  asm volatile("" : : : "memory");

  unsigned registers[4] = {0};
  __cpuid(0, registers[0], registers[1], registers[2], registers[3]);
  uint64_t start = __rdtsc();
  values[30] = (int)start;
  __builtin_prefetch(values + 100000);
  _mm_pause();
  _mm_mfence();

  __m128i sum = _mm_add_epi32(_mm_loadu_si128((__m128i *)(values + 1)),
                              _mm_load_si128((__m128i *)values));
  _mm_stream_si128((__m128i *)(values + 12), sum);
  _mm_maskmoveu_si128(sum, _mm_set_epi32(0, -1, 0, -1), (char *)(values + 24));
  return (long)(swapped >> 56) + local + equal + registers[1] % 1000 +
         (__rdtsc() > start) + (extensions ? with_extensions(values) : 0);
}

MVX_UNTRUSTED void scale(float *restrict to, const short *from, int count) {
  for (int i = 0; i < count; ++i)
    if (from[i] % 3)
      to[i] = (float)from[from[i] & 7] / 2;
}

int main(void) {
  _Alignas(32) int values[32] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
  printf("%ld\n", run(values, __builtin_cpu_supports("avx2") &&
                                  __builtin_cpu_supports("rdrnd")));
  for (int i = 0; i < 30; ++i)
    printf("%d ", values[i]);

  static float scaled[1003];
  static short shorts[1003];
  for (int i = 0; i < 1003; ++i)
    shorts[i] = (short)(i * 31);
  scale(scaled, shorts, 1003);
  printf("%g %g %g\n", scaled[1], scaled[500], scaled[1001]);
}
