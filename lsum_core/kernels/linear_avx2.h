// The part of `linear.c` that is particular to AVX2.
//
// AVX2 multiplies bytes into sums of 16 bits, and widening those costs a multiplication too. So two
// such sums are added first, and the weights are rounded so that this cannot overflow.

// Return the size of a rounded weight's unit. A 16-bit sum takes two neighbours and the two that lie
// four further on. If those of one sign come to 126, they come to at most 128 once rounded, and
// 128 x 255 fits.
static float weight_step(const float *row, int64_t count) {
    vector largest = splat(0);
    for (int64_t i = 0; i < count; i += LANES)
        UNROLLED(int sign = -1; sign <= 1; sign += 2) {
            vector sums = higher(load(row + i) * (float)sign, splat(0));
            sums += partners(sums, 1);
            largest = higher(largest, sums + partners(sums, 4));
        }
    return isnan(magnitude(row, count)) ? NAN : lane_max(largest) / 126;
}

// Multiply up to four rows with a panel.
INLINE void multiply_rows(int rows, const uint8_t *bytes, int64_t inputs, const int8_t *panel,
                          int32_t *sums, Prefetch *ahead) {
    static const int16_t ones[16] __attribute__((aligned(32))) = {[0 ... 15] = 1};
    const int8_t *next = ahead->next;
    integers total[4][2] = {0};
    for (int64_t i = 0; i < inputs; i += 8, next += ahead->stride) {
        __builtin_prefetch(next, 0, 2);
        integers weights[4];
        UNROLLED(int n = 0; n < 4; n++) weights[n] = load_integers(panel + i * PANEL + 32 * n);
        UNROLLED(int row = 0; row < rows; row++) {
            const integers early = splat_bytes(bytes + row * inputs + i);
            const integers late = splat_bytes(bytes + row * inputs + i + 4);
            UNROLLED(int half = 0; half < 2; half++) {
                // All 16 registers are needed, and a compiler's own order would spill some.
                integers a, b;
                __asm__("vpmaddubsw %[w], %[early], %[a]\n"
                        "vpmaddubsw %[v], %[late], %[b]\n"
                        "vpaddw %[b], %[a], %[a]\n"
                        "vpmaddwd %[ones], %[a], %[a]\n"
                        "vpaddd %[a], %[total], %[total]"
                        : [total] "+x"(total[row][half]), [a] "=&x"(a), [b] "=&x"(b)
                        : [early] "x"(early), [late] "x"(late), [w] "x"(weights[half]),
                          [v] "x"(weights[2 + half]), [ones] "m"(*(const __m256i *)ones));
            }
        }
    }
    ahead->next = next;
    UNROLLED(int row = 0; row < rows; row++)
    UNROLLED(int half = 0; half < 2; half++)
        store_integers(sums + row * STRIP + half * LANES, total[row][half]);
}

// Multiply up to TILE rows with a strip, into [row][STRIP].
static void multiply_tile(int rows, const uint8_t *bytes, int64_t inputs, const int8_t *strip,
                          int32_t *sums, Prefetch *ahead) {
    for (int panel = 0; panel < STRIP; panel += PANEL)
        for (int row = 0; row < rows; row += 4)
            UNROLLED(int count = 1; count <= 4; count++) if (count == smaller(4, rows - row))
                multiply_rows(count, bytes + row * inputs, inputs, strip + panel * inputs,
                              sums + row * STRIP + panel, ahead);
}
