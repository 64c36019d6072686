// What the kernels share. A vector is AVX2's, with eight floats.
#pragma once

#include <immintrin.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

// With a constant argument, each call of such a function becomes a version of its own.
#define INLINE static inline __attribute__((always_inline))
// A loop over an array of vectors must be unrolled, or the array would not stay in registers.
#define UNROLLED _Pragma("GCC unroll 16") for

#define LANES 8
#define STRIP 32 // A linear layer writes this many outputs at a time.

typedef __m256 vector;

INLINE int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
INLINE int64_t round_up(int64_t n, int64_t unit) { return (n + unit - 1) / unit * unit; }

INLINE vector splat(float x) { return _mm256_set1_ps(x); }
INLINE vector absolute(vector x) { return _mm256_andnot_ps(splat(-0.0f), x); }
INLINE vector load(const float *from) { return _mm256_loadu_ps(from); }
INLINE void store(float *to, vector x) { _mm256_storeu_ps(to, x); }

INLINE float lane_max(vector x) {
    x = _mm256_max_ps(x, _mm256_permute2f128_ps(x, x, 1));
    x = _mm256_max_ps(x, _mm256_permute_ps(x, 0x4e));
    return _mm256_max_ps(x, _mm256_permute_ps(x, 0xb1))[0];
}

INLINE float lane_sum(vector x) {
    x += _mm256_permute2f128_ps(x, x, 1);
    x += _mm256_permute_ps(x, 0x4e);
    return x[0] + x[1];
}

// Return 2 to a power that is not positive, to within 4 parts in a million.
INLINE vector exp2_of(vector x) {
    const vector vanishes = _mm256_cmp_ps(x, splat(-60), _CMP_LT_OQ);
    const vector whole = _mm256_round_ps(x, _MM_FROUND_NINT), t = (x - whole) * (float)M_LN2;
    const vector tail = 1.f / 6 + t * (1.f / 24 + t * (1.f / 120));
    const vector series = 1 + t * (1 + t * (0.5f + t * tail));
    const __m256i exponent = _mm256_add_epi32(_mm256_cvtps_epi32(whole), _mm256_set1_epi32(127));
    return _mm256_andnot_ps(vanishes, series * (vector)_mm256_slli_epi32(exponent, 23));
}

// Round each lane to a signed byte, and return the eight bytes.
INLINE uint64_t to_bytes(vector x) {
    __m256i whole = _mm256_cvtps_epi32(x);
    __m128i words =
        _mm_packs_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1));
    return _mm_cvtsi128_si64(_mm_packs_epi16(words, words));
}

INLINE int32_t four_bytes(const void *from) {
    int32_t four;
    return memcpy(&four, from, 4), four;
}

// Return the largest magnitude in a row, or NaN if any of its numbers is not finite.
static inline float magnitude(const float *row, int64_t count) {
    vector largest = splat(0), damage = splat(0);
    for (int64_t i = 0; i < count; i += LANES) {
        largest = _mm256_max_ps(largest, absolute(load(row + i)));
        damage = _mm256_or_ps(damage, load(row + i) - load(row + i));
    }
    return lane_max(largest) + lane_sum(damage);
}

// Turn scores in bits into weights, and return their sum.
static inline float exponentiate(float *scores, int64_t count) {
    vector best = splat(-INFINITY), sum = splat(0);
    for (int64_t i = 0; i < count; i += LANES) best = _mm256_max_ps(best, load(scores + i));
    best = splat(lane_max(best));
    for (int64_t i = 0; i < count; i += LANES) {
        store(scores + i, exp2_of(load(scores + i) - best));
        sum += load(scores + i);
    }
    return lane_sum(sum);
}
