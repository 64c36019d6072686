// The part of `linear.c` that is particular to AVX-512, where VNNI sums products of bytes in 32 bits.
//
// Loads limit its speed, and of the tiles that fit the registers, this one needs the fewest.
#define PASS_ROWS 6
#define TILE_ROWS PASS_ROWS
#define TILE_OUTPUTS (2 * STRIP)

static float weight_step(const float *row, int64_t count) { return magnitude(row, count) / 127; }

INLINE void multiply_rows(int rows, int panels, const uint8_t *bytes, int64_t inputs,
                          const int8_t *weights, int32_t *sums, Prefetch *ahead) {
    const int8_t *next = ahead->next;
    const int64_t stride = ahead->stride * panels / 2;
    integers total[TILE_ROWS][TILE_OUTPUTS / PANEL] = {0};
    for (int64_t i = 0; i < inputs; i += 4, next += stride) {
        __builtin_prefetch(next, 0, 2);
        UNROLLED(int row = 0; row < rows; row++)
        UNROLLED(int panel = 0; panel < panels; panel++)
            total[row][panel] = dot_bytes(total[row][panel], splat_bytes(bytes + row * inputs + i),
                                          load_integers(weights + (panel * inputs + i) * PANEL));
    }
    ahead->next = next;
    UNROLLED(int row = 0; row < rows; row++)
    UNROLLED(int panel = 0; panel < panels; panel++)
        store_integers(sums + row * TILE_OUTPUTS + panel * PANEL, total[row][panel]);
}

// Inlined, it would lose registers to its caller.
__attribute__((noinline)) static void multiply_tile(int rows, int outputs, const uint8_t *bytes,
                                                    int64_t inputs, const int8_t *weights,
                                                    int32_t *sums, Prefetch *ahead) {
    UNROLLED(int count = 1; count <= TILE_ROWS; count++)
    UNROLLED(int panels = 2; panels <= TILE_OUTPUTS / PANEL; panels += 2)
        if (count == rows && panels * PANEL == outputs)
            multiply_rows(count, panels, bytes, inputs, weights, sums, ahead);
}
