// What the kernels share. They are built for the widest vectors that the CPU has: AVX-512's if it
// also has VNNI's products of small integers, and otherwise AVX2's.
#pragma once

#include <immintrin.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

// With a constant argument, each call of such a function becomes a version of its own.
#define INLINE static inline __attribute__((always_inline))
// A loop over an array of vectors must be unrolled, or the array would not stay in registers.
#define UNROLLED _Pragma("GCC unroll 16") for

#ifdef __AVX512VNNI__
#include "avx512.h"
#else
#include "avx2.h"
#endif

#define PANEL 16                // A product's columns come in panels of this many.
#define VECTORS (PANEL / LANES) // A panel's row fills this many vectors.
#define STRIP (2 * PANEL)       // A linear layer can leave out its outputs by strips of this many.
#define ROWS (LANES / 2)        // Registers hold two vectors of sums for each of this many rows.

INLINE int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
INLINE int64_t round_up(int64_t n, int64_t unit) { return (n + unit - 1) / unit * unit; }

INLINE vector splat(float x) { return SIMD(set1_ps)(x); }
INLINE vector higher(vector a, vector b) { return SIMD(max_ps)(a, b); }
INLINE vector lower(vector a, vector b) { return SIMD(min_ps)(a, b); }
INLINE vector absolute(vector x) { return SIMD(andnot_ps)(splat(-0.0f), x); }
INLINE integers to_integers(vector x) { return (integers)SIMD(cvtps_epi32)(x); } // It rounds.
INLINE vector to_floats(integers x) { return SIMD(cvtepi32_ps)((bits)x); }

INLINE vector load(const float *from) { return SIMD(loadu_ps)(from); }
INLINE void store(float *to, vector x) { SIMD(storeu_ps)(to, x); }
INLINE integers load_integers(const void *from) { return (integers)load(from); }
INLINE void store_integers(void *to, integers x) { store(to, (vector)x); }

// Begin to fetch so many bytes, all at once, where the CPU would not foresee that they are needed.
INLINE void fetch(const void *from, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += 64) __builtin_prefetch((const char *)from + at);
}

// Return the same four bytes in every lane.
INLINE integers splat_bytes(const void *from) {
    int32_t four;
    return memcpy(&four, from, 4), (integers){0} + four;
}

INLINE float lane_max(vector x) {
    UNROLLED(int span = LANES / 2; span; span /= 2) x = higher(x, partners(x, span));
    return x[0];
}

INLINE float lane_sum(vector x) {
    UNROLLED(int span = LANES / 2; span; span /= 2) x += partners(x, span);
    return x[0];
}

// Return 2 to a power that is not positive, to within 4 parts in a million.
INLINE vector exp2_of(vector x) {
    const vector whole = nearest(x), t = (x - whole) * (float)M_LN2;
    const vector tail = 1.f / 6 + t * (1.f / 24 + t * (1.f / 120));
    const vector series = 1 + t * (1 + t * (0.5f + t * tail));
    const vector power = series * (vector)((to_integers(whole) + 127) << 23);
    return (vector)((integers)power & ~(x < -60));
}

// Return the largest magnitude in a row, or NaN if any of its numbers is not finite.
static inline float magnitude(const float *row, int64_t count) {
    vector largest = splat(0), damage = splat(0);
    for (int64_t i = 0; i < count; i += LANES) {
        largest = higher(largest, absolute(load(row + i)));
        damage = SIMD(or_ps)(damage, load(row + i) - load(row + i));
    }
    return lane_max(largest) + lane_sum(damage);
}

// Turn scores in bits into weights, and return their sum.
static inline float exponentiate(float *scores, int64_t count) {
    vector best = splat(-INFINITY), sum = splat(0);
    for (int64_t i = 0; i < count; i += LANES) best = higher(best, load(scores + i));
    best = splat(lane_max(best));
    for (int64_t i = 0; i < count; i += LANES) {
        store(scores + i, exp2_of(load(scores + i) - best));
        sum += load(scores + i);
    }
    return lane_sum(sum);
}
