// The part of `linear.c` that is particular to AVX-512, where VNNI sums products of bytes in 32 bits.

// Return the size of a rounded weight's unit.
static float weight_step(const float *row, int64_t count) { return magnitude(row, count) / 127; }

INLINE void multiply_rows(int rows, const uint8_t *bytes, int64_t inputs, const int8_t *strip,
                          int32_t *sums, Prefetch *ahead) {
    const int8_t *next = ahead->next;
    integers total[TILE][2] = {0};
    for (int64_t i = 0; i < inputs; i += 4, next += 2 * ahead->stride) {
        __builtin_prefetch(next, 0, 2);
        UNROLLED(int row = 0; row < rows; row++)
        UNROLLED(int panel = 0; panel < 2; panel++)
            total[row][panel] = dot_bytes(total[row][panel], splat_bytes(bytes + row * inputs + i),
                                          load_integers(strip + (panel * inputs + i) * PANEL));
    }
    ahead->next = next;
    UNROLLED(int row = 0; row < rows; row++)
    UNROLLED(int panel = 0; panel < 2; panel++)
        store_integers(sums + row * STRIP + panel * PANEL, total[row][panel]);
}

// Multiply up to TILE rows with a strip, into [row][STRIP].
static void multiply_tile(int rows, const uint8_t *bytes, int64_t inputs, const int8_t *strip,
                          int32_t *sums, Prefetch *ahead) {
    UNROLLED(int count = 1; count <= TILE; count++) if (count == rows)
        multiply_rows(count, bytes, inputs, strip, sums, ahead);
}
