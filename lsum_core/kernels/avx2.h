// The operations that each instruction set spells in its own way, for AVX2. `simd.h` includes it.
#define LANES 8
#define SIMD(name) _mm256_##name

typedef __m256 vector;
typedef __m256i bits; // The intrinsics take integers of any size as this.
typedef int32_t integers __attribute__((vector_size(32)));

// Round each lane to the nearest whole number.
INLINE vector nearest(vector x) { return _mm256_round_ps(x, _MM_FROUND_NINT); }

// Swap each lane with the one whose number differs in the bit `span`.
INLINE vector partners(vector x, int span) {
    if (span == 1) return _mm256_permute_ps(x, 0xb1);
    return span == 2 ? _mm256_permute_ps(x, 0x4e) : _mm256_permute2f128_ps(x, x, 1);
}

// These two read a signed byte, or a bf16, for each lane.
INLINE vector load_bytes(const void *from) {
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64(from)));
}

INLINE vector load_bf16(const void *from) {
    return (vector)_mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128(from)), 16);
}

INLINE __m128i to_words(vector x) {
    const __m256i whole = _mm256_cvtps_epi32(x);
    return _mm_packs_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1));
}

// These two round each lane to the nearest signed integer that 16 bits, or 8, can hold.
INLINE void store_words(void *to, vector x) { _mm_storeu_si128(to, to_words(x)); }
INLINE void store_bytes(void *to, vector x) {
    _mm_storel_epi64(to, _mm_packs_epi16(to_words(x), to_words(x)));
}

// Add to each lane the products of its two 16-bit integers in `a` with those in `b`.
INLINE integers dot_words(integers sums, integers a, integers b) {
    // Left to itself, a compiler copies each sum to another register and back.
    __asm__("vpaddd %1, %0, %0" : "+x"(sums) : "x"(_mm256_madd_epi16((__m256i)a, (__m256i)b)));
    return sums;
}
