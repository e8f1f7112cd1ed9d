// Arithmetic on eight floats at a time, which every processor with AVX2 has.
#pragma once

#include <immintrin.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
// A loop that is unrolled whole can keep its array in registers.
#define UNROLLED _Pragma("GCC unroll 8")
#define MIN(a, b) ((a) < (b) ? (a) : (b))

typedef int64_t Index;
typedef __m256 Eight;

INLINE Index parts_of(Index count, Index unit) { return (count + unit - 1) / unit; }
INLINE Index round_up(Index count, Index unit) { return parts_of(count, unit) * unit; }
INLINE Eight all(float value) { return _mm256_set1_ps(value); }
INLINE Eight load(const float *from) { return _mm256_loadu_ps(from); }
INLINE void store(float *to, Eight values) { _mm256_storeu_ps(to, values); }

INLINE __m256i first_lanes(Index count) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

// Lanes from `count` on are not read, and hold minus infinity.
INLINE Eight load_up_to(const float *from, Index count) {
  if (count >= 8) return load(from);
  __m256i lanes = first_lanes(count);
  return _mm256_blendv_ps(all(-INFINITY), _mm256_maskload_ps(from, lanes), (Eight)lanes);
}

INLINE void store_up_to(float *to, Index count, Eight values) {
  if (count >= 8) store(to, values);
  else _mm256_maskstore_ps(to, first_lanes(count), values);
}

INLINE float sum_of(Eight lanes) {
  lanes += _mm256_permute2f128_ps(lanes, lanes, 1);
  lanes += _mm256_permute_ps(lanes, 0x4e);
  return lanes[0] + lanes[1];
}

INLINE float highest(const float *values, Index count) {
  Eight lanes = all(-INFINITY);
  for (Index at = 0; at < count; at += 8)
    lanes = _mm256_max_ps(lanes, load_up_to(values + at, count - at));
  lanes = _mm256_max_ps(lanes, _mm256_permute2f128_ps(lanes, lanes, 1));
  lanes = _mm256_max_ps(lanes, _mm256_permute_ps(lanes, 0x4e));
  return lanes[0] > lanes[1] ? lanes[0] : lanes[1];
}

// For x up to 0: 2^n times the series of exp(x - n ln 2). NaN stays NaN.
INLINE Eight exponential(Eight x) {
  Eight n = _mm256_round_ps(x * (float)M_LOG2E, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
  // ln 2 in two parts, so that the first product is exact.
  Eight rest = x - n * 0.6875f - n * (float)(M_LN2 - 0.6875);
  Eight series = rest * (1.f / 720) + 1.f / 120;
  series = (series * rest + 1.f / 24) * rest + 1.f / 6;
  series = ((series * rest + 0.5f) * rest + 1.f) * rest + 1.f;
  Eight power = (Eight)_mm256_slli_epi32(_mm256_cvtps_epi32(n + 127.f), 23);
  return _mm256_andnot_ps(_mm256_cmp_ps(x, all(-87), _CMP_LT_OQ), series * power);
}
