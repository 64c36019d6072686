// The operations of `avx2.h`, which describes them, for AVX-512 with VNNI.
#define LANES 16
#define SIMD(name) _mm512_##name

typedef __m512 vector;
typedef __m512i bits;
typedef int32_t integers __attribute__((vector_size(64)));

INLINE vector nearest(vector x) { return _mm512_roundscale_ps(x, _MM_FROUND_NINT); }

INLINE vector partners(vector x, int span) {
    if (span == 1) return _mm512_permute_ps(x, 0xb1);
    if (span == 2) return _mm512_permute_ps(x, 0x4e);
    return span == 4 ? _mm512_shuffle_f32x4(x, x, 0xb1) : _mm512_shuffle_f32x4(x, x, 0x4e);
}

INLINE vector load_bytes(const void *from) {
    return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128(from)));
}

INLINE vector load_bf16(const void *from) {
    return (vector)_mm512_slli_epi32(_mm512_cvtepu16_epi32(_mm256_loadu_si256(from)), 16);
}

INLINE void store_words(void *to, vector x) {
    _mm256_storeu_si256(to, _mm512_cvtsepi32_epi16(_mm512_cvtps_epi32(x)));
}

INLINE void store_bytes(void *to, vector x) {
    _mm_storeu_si128(to, _mm512_cvtsepi32_epi8(_mm512_cvtps_epi32(x)));
}

// With intrinsics for these two, GCC copies each sum to another register and back.
INLINE integers dot_words(integers sums, integers a, integers b) {
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
}

// Add to each lane the products of its four unsigned bytes in `a` with its signed ones in `b`.
INLINE integers dot_bytes(integers sums, integers a, integers b) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
}
