// The part of `linear.c` that is particular to AVX2.
//
// AVX2 multiplies bytes into sums of 16 bits, and widening those costs a multiplication too. So two
// such sums are added first, and the weights are rounded so that this cannot overflow.
#define PASS_ROWS 4 // This many rows share one reading of the weights.
#define TILE_ROWS 8
#define TILE_OUTPUTS STRIP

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

// Multiply a pass of rows with a panel.
INLINE void multiply_rows(int rows, const uint8_t *bytes, int64_t inputs, const int8_t *panel,
                          int32_t *sums, Prefetch *ahead) {
    static const int16_t ones[16] __attribute__((aligned(32))) = {[0 ... 15] = 1};
    const int8_t *next = ahead->next;
    integers total[PASS_ROWS][2] = {0};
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
        store_integers(sums + row * TILE_OUTPUTS + half * LANES, total[row][half]);
}

// Multiply rows with the weights of so many outputs, into [row][TILE_OUTPUTS].
static void multiply_tile(int rows, int outputs, const uint8_t *bytes, int64_t inputs,
                          const int8_t *weights, int32_t *sums, Prefetch *ahead) {
    for (int first = 0; first < outputs; first += PANEL)
        for (int row = 0; row < rows; row += PASS_ROWS)
            UNROLLED(int count = 1; count <= PASS_ROWS; count++)
                if (count == smaller(PASS_ROWS, rows - row))
                    multiply_rows(count, bytes + row * inputs, inputs, weights + first * inputs,
                                  sums + row * TILE_OUTPUTS + first, ahead);
}
