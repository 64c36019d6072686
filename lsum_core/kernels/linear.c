// A linear layer in int8. Weights and inputs are rotated, rounded to bytes, and multiplied exactly.
//
// The weights lie in panels of PANEL outputs, as [panel][inputs / 4][PANEL][4], which is the order
// in which the instructions take them. Each output has a scale, and so has each row of the input.
#include "simd.h"

#define BLOCK 64                 // This many inputs are rotated together.
#define PANEL (STRIP / 2)        // outputs
#define TILE 8                   // A strip is multiplied with this many rows at a time.
#define ZERO 128                 // An input's byte is unsigned, and this one stands for zero.
#define CACHED_BYTES (192 << 10) // So many bytes of the input stay in the second-level cache.

typedef struct {
    int8_t *weights;
    float *scales;
    int32_t *offsets; // What the ZERO in every input adds to each output.
    const float *bias;
    int64_t outputs, inputs; // All the arrays are padded, to whole strips and whole blocks.
    int64_t has_vnni, ends_in_gelu;
} Layer;

// Multiply each block by a Hadamard matrix. Done to both sides, this only scales their product by
// BLOCK. But it spreads a transformer's few huge features over a block, so that they no longer
// take the whole range of a byte for themselves.
static void rotate(const float *row, int64_t count, float *rotated) {
    const vector odd = {1, -1, 1, -1, 1, -1, 1, -1}, pairs = {1, 1, -1, -1, 1, 1, -1, -1};
    const vector halves = {1, 1, 1, 1, -1, -1, -1, -1};
    for (int64_t first = 0; first < count; first += BLOCK) {
        const float *block = row + first;
        if (first + BLOCK > count) {
            memset(rotated + first, 0, BLOCK * sizeof(float));
            block = memcpy(rotated + first, block, (count - first) * sizeof(float));
        }
        vector x[BLOCK / LANES];
        UNROLLED(int i = 0; i < BLOCK / LANES; i++) {
            x[i] = load(block + i * LANES);
            x[i] = _mm256_fmadd_ps(x[i], odd, _mm256_permute_ps(x[i], 0xb1));
            x[i] = _mm256_fmadd_ps(x[i], pairs, _mm256_permute_ps(x[i], 0x4e));
            x[i] = _mm256_fmadd_ps(x[i], halves, _mm256_permute2f128_ps(x[i], x[i], 1));
        }
        UNROLLED(int span = 1; span < BLOCK / LANES; span *= 2)
        UNROLLED(int i = 0; i < BLOCK / LANES; i++) {
            if (i & span) continue;
            vector sum = x[i] + x[i + span];
            x[i + span] = x[i] - x[i + span];
            x[i] = sum;
        }
        UNROLLED(int i = 0; i < BLOCK / LANES; i++) store(rotated + first + i * LANES, x[i]);
    }
}

// Return the most that the weights of one sign come to among the four that `avx2_tile` adds up in
// 16 bits, which are two neighbours and the two that lie four further on.
static float largest_group(const float *row, int64_t count) {
    vector largest = splat(0);
    for (int64_t i = 0; i < count; i += LANES)
        UNROLLED(int sign = -1; sign <= 1; sign += 2) {
            vector sums = _mm256_max_ps(load(row + i) * (float)sign, splat(0));
            sums += _mm256_permute_ps(sums, 0xb1);
            largest = _mm256_max_ps(largest, sums + _mm256_permute2f128_ps(sums, sums, 1));
        }
    return lane_max(largest);
}

INLINE int64_t first_weight(int64_t output, int64_t inputs) {
    return output / PANEL * PANEL * inputs + output % PANEL * 4;
}

// Round [outputs][inputs] into the layer.
void pack(const Layer *layer, const float *weights) {
    const int64_t inputs = round_up(layer->inputs, BLOCK);
    float row[inputs];
    for (int64_t output = 0; output < layer->outputs; output++) {
        rotate(weights + output * layer->inputs, layer->inputs, row);
        // Four weights that come to 126 come to at most 128 once rounded, and 128 x 255 fits.
        float step = magnitude(row, inputs) / 127;
        if (!layer->has_vnni && isfinite(step)) step = largest_group(row, inputs) / 126;
        const float inverse = step > 1e-30f ? 1 / step : 0;
        int8_t *to = layer->weights + first_weight(output, inputs);
        vector sum = splat(0);
        for (int64_t i = 0; i < inputs; i += LANES) {
            const vector rounded = _mm256_round_ps(load(row + i) * inverse, _MM_FROUND_NINT);
            const uint64_t bytes = to_bytes(rounded);
            memcpy(to + i * PANEL, &bytes, 4);
            memcpy(to + (i + 4) * PANEL, (const char *)&bytes + 4, 4);
            sum += rounded;
        }
        layer->scales[output] = step / BLOCK;
        layer->offsets[output] = ZERO * (int32_t)lane_sum(sum);
    }
}

// Write the rounded weights of some outputs as [count][padded inputs]. A second rotation undoes
// the first.
void unpack(const Layer *layer, const int64_t *outputs, int64_t count, float *weights) {
    const int64_t inputs = round_up(layer->inputs, BLOCK);
    float row[inputs];
    for (int64_t n = 0; n < count; n++) {
        const int8_t *from = layer->weights + first_weight(outputs[n], inputs);
        for (int64_t i = 0; i < inputs; i++)
            row[i] = from[i / 4 * 4 * PANEL + i % 4] * layer->scales[outputs[n]];
        rotate(row, inputs, weights + n * inputs);
    }
}

// Round one row of the input, and return its scale.
static float quantize(const float *row, int64_t count, float *rotated, uint8_t *bytes) {
    rotate(row, count, rotated);
    const int64_t inputs = round_up(count, BLOCK);
    const float step = magnitude(rotated, inputs) / 127, inverse = step > 1e-30f ? 1 / step : 0;
    for (int64_t i = 0; i < inputs; i += LANES) {
        const uint64_t eight = to_bytes(load(rotated + i) * inverse) ^ 0x0101010101010101u * ZERO;
        memcpy(bytes + i, &eight, LANES);
    }
    return step;
}

// The weights that come next are fetched a little at a time, while these are multiplied.
typedef struct {
    const int8_t *next;
    int64_t stride; // in bytes, for each 2 x 64 bytes of weights that are multiplied
} Prefetch;

// Multiply up to four rows with a panel. AVX2 multiplies bytes into sums of 16 bits, and widening
// those costs a multiplication too. So two such sums are added first, which `pack` has made safe.
INLINE void avx2_tile(int rows, const uint8_t *bytes, int64_t inputs, const int8_t *panel,
                      int32_t *sums, Prefetch *ahead) {
    static const int16_t ones[16] __attribute__((aligned(32))) = {[0 ... 15] = 1};
    const int8_t *next = ahead->next;
    __m256i total[4][2] = {0};
    for (int64_t i = 0; i < inputs; i += 8, next += ahead->stride) {
        __builtin_prefetch(next, 0, 2);
        __m256i weights[4];
        UNROLLED(int n = 0; n < 4; n++)
            weights[n] = _mm256_loadu_si256((const __m256i *)(panel + i * PANEL) + n);
        UNROLLED(int row = 0; row < rows; row++) {
            const __m256i early = _mm256_set1_epi32(four_bytes(bytes + row * inputs + i));
            const __m256i late = _mm256_set1_epi32(four_bytes(bytes + row * inputs + i + 4));
            UNROLLED(int half = 0; half < 2; half++) {
                // All 16 registers are needed, and a compiler's own order would spill some.
                __m256i a, b;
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
        _mm256_storeu_si256((__m256i *)(sums + row * STRIP) + half, total[row][half]);
}

static void avx2_strip(int rows, const uint8_t *bytes, int64_t inputs, const int8_t *strip,
                       int32_t *sums, Prefetch *ahead) {
    for (int panel = 0; panel < STRIP; panel += PANEL)
        for (int row = 0; row < rows; row += 4)
            UNROLLED(int count = 1; count <= 4; count++) if (count == smaller(4, rows - row))
                avx2_tile(count, bytes + row * inputs, inputs, strip + panel * inputs,
                          sums + row * STRIP + panel, ahead);
}

#ifndef VNNI // The tests define it as nothing, with the instruction in software.
#define VNNI __attribute__((target("avx512f,avx512vnni")))
#define dot_bytes(sum, a, b) (wide)_mm512_dpbusd_epi32((__m512i)(sum), (__m512i)(a), (__m512i)(b))
#endif
typedef int32_t wide __attribute__((vector_size(64), aligned(4), may_alias));

// Multiply rows with a strip. VNNI adds four products of bytes to each 32-bit sum.
VNNI INLINE void vnni_tile(int rows, const uint8_t *bytes, int64_t inputs, const int8_t *strip,
                           int32_t *sums, Prefetch *ahead) {
    const int8_t *next = ahead->next;
    wide total[TILE][2] = {0};
    for (int64_t i = 0; i < inputs; i += 4, next += 2 * ahead->stride) {
        __builtin_prefetch(next, 0, 2);
        UNROLLED(int row = 0; row < rows; row++) {
            const wide four = (wide){0} + four_bytes(bytes + row * inputs + i);
            UNROLLED(int panel = 0; panel < 2; panel++) {
                const wide weights = *(const wide *)(strip + (panel * inputs + i) * PANEL);
                total[row][panel] = dot_bytes(total[row][panel], four, weights);
            }
        }
    }
    ahead->next = next;
    UNROLLED(int row = 0; row < rows; row++)
    UNROLLED(int panel = 0; panel < 2; panel++)
        *(wide *)(sums + row * STRIP + panel * PANEL) = total[row][panel];
}

VNNI static void vnni_strip(int rows, const uint8_t *bytes, int64_t inputs, const int8_t *strip,
                            int32_t *sums, Prefetch *ahead) {
    UNROLLED(int count = 1; count <= TILE; count++) if (count == rows)
        vnni_tile(count, bytes, inputs, strip, sums, ahead);
}

// The normal distribution's tail is formula 7.1.26 of Abramowitz and Stegun.
INLINE vector gelu(vector x) {
    const vector t = 1 / (1 + 0.23164189f * absolute(x));
    const vector high = 0.71070687f + t * (-0.72657601f + t * 0.53070271f);
    const vector series = t * (0.12741480f + t * (-0.14224837f + t * high));
    const vector tail = series * exp2_of(x * x * (float)(-M_LOG2E / 2));
    return _mm256_max_ps(splat(0), x) - absolute(x) * tail;
}

// Write the strip that begins at the output `first`, for so many rounded rows.
static void multiply(const Layer *layer, int64_t first, const uint8_t *bytes, const float *steps,
                     int64_t rows, float *out) {
    const int64_t inputs = round_up(layer->inputs, BLOCK);
    const int64_t width = smaller(STRIP, layer->outputs - first);
    const int8_t *strip = layer->weights + first * inputs;
    const int32_t *offsets = layer->offsets + first;
    const float *scales = layer->scales + first;
    // The next strip is fetched over all the passes. A single one is a stream, which needs no help.
    const int64_t passes = round_up(rows, 4) / 4;
    Prefetch ahead = {strip + STRIP * inputs, passes > 1 ? round_up(128, passes) / passes : 0};
    for (int64_t top = 0; top < rows; top += TILE) {
        const int count = smaller(TILE, rows - top);
        int32_t sums[TILE * STRIP];
        (layer->has_vnni ? vnni_strip : avx2_strip)(count, bytes + top * inputs, inputs, strip,
                                                    sums, &ahead);
        for (int row = 0; row < count; row++) {
            float results[STRIP], *to = out + (top + row) * layer->outputs + first;
            for (int n = 0; n < STRIP; n++)
                results[n] = fmaf(sums[row * STRIP + n] - offsets[n], steps[top + row] * scales[n],
                                  layer->bias[first + n]);
            for (int n = 0; layer->ends_in_gelu && n < STRIP; n += LANES)
                store(results + n, gelu(load(results + n)));
            if (width == STRIP) memcpy(to, results, sizeof results); // A fixed size is inlined.
            else memcpy(to, results, width * sizeof(float));
        }
    }
}

// Write a strip for each run of rows that want it.
static void multiply_some(const Layer *layer, int64_t first, const uint8_t *bytes,
                          const float *steps, int64_t rows, float *out, const uint8_t *wanted) {
    const int64_t inputs = round_up(layer->inputs, BLOCK), outputs = layer->outputs;
    for (int64_t top = 0, end = 1; top < rows; top = end++) {
        while (end < rows && wanted[end] == wanted[top]) end++;
        if (wanted[top])
            multiply(layer, first, bytes + top * inputs, steps + top, end - top, out + top * outputs);
    }
}

// Apply the layer to [rows][inputs]. `bytes` and `steps` are scratch for the rounded rows. If
// [strip][row] says which strips are `wanted`, the rest of `out` is left as it is.
void linear(const Layer *layer, const float *input, int64_t rows, const uint8_t *wanted, float *out,
            uint8_t *bytes, float *steps, int64_t threads) {
    const int64_t inputs = round_up(layer->inputs, BLOCK);
    const int64_t cached = round_up(CACHED_BYTES / inputs + 1, TILE);
#pragma omp parallel num_threads(threads)
    {
        float rotated[inputs];
#pragma omp for
        for (int64_t row = 0; row < rows; row++)
            steps[row] =
                quantize(input + row * layer->inputs, layer->inputs, rotated, bytes + row * inputs);
        if (wanted)
#pragma omp for schedule(dynamic, 8)
            for (int64_t first = 0; first < layer->outputs; first += STRIP)
                multiply_some(layer, first, bytes, steps, rows, out, wanted + first / STRIP * rows);
        for (int64_t top = 0; !wanted && top < rows; top += cached)
#pragma omp for schedule(guided) nowait
            for (int64_t first = 0; first < layer->outputs; first += STRIP)
                multiply(layer, first, bytes + top * inputs, steps + top,
                         smaller(cached, rows - top), out + top * layer->outputs);
    }
}
