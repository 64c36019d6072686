// A linear layer in int8. Weights and inputs are rotated, rounded to bytes, and multiplied exactly.
//
// The weights lie in panels of PANEL outputs, as [panel][inputs / 4][PANEL][4], which is the order
// in which the instructions take them. Each output has a scale, and so has each row of the input.
#include "kernels.h"

#define BLOCK 64                 // This many inputs are rotated together.
#define ZERO 128                 // An input's byte is unsigned, and this one stands for zero.
#define CACHED_BYTES (192 << 10) // So many bytes of the input stay in the second-level cache.

struct Layer {
    int8_t *weights;
    float *scales;
    int32_t *offsets; // What the ZERO in every input adds to each output.
    const float *bias;
    int64_t outputs, inputs; // All the arrays are padded, to whole strips and whole blocks.
    int64_t ends_in_gelu;
};

// Multiply each block by a Hadamard matrix. Done to both sides, this only scales their product by
// BLOCK. But it spreads a transformer's few huge features over a block, so that they no longer
// take the whole range of a byte for themselves.
static void rotate(const float *row, int64_t count, float *rotated) {
    integers lanes;
    for (int lane = 0; lane < LANES; lane++) lanes[lane] = lane;
    for (int64_t first = 0; first < count; first += BLOCK) {
        const float *block = row + first;
        if (first + BLOCK > count) {
            memset(rotated + first, 0, BLOCK * sizeof(float));
            block = memcpy(rotated + first, block, (count - first) * sizeof(float));
        }
        vector x[BLOCK / LANES];
        UNROLLED(int i = 0; i < BLOCK / LANES; i++) {
            x[i] = load(block + i * LANES);
            UNROLLED(int span = 1; span < LANES; span *= 2) // A true comparison is -1.
                x[i] = x[i] * to_floats(((lanes & span) != 0) | 1) + partners(x[i], span);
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

// The weights that come next are fetched a little at a time, while these are multiplied.
typedef struct {
    const int8_t *next;
    int64_t stride; // in bytes, for each 128 bytes of weights that are multiplied
} Prefetch;

// Each instruction set rounds weights in its own way, and has its own tile: the TILE_ROWS rows by
// TILE_OUTPUTS outputs that `multiply_tile` computes at a time.
#ifdef __AVX512VNNI__
#include "linear_avx512.h"
#else
#include "linear_avx2.h"
#endif

INLINE int64_t first_weight(int64_t output, int64_t inputs) {
    return output / PANEL * PANEL * inputs + output % PANEL * 4;
}

// Round [outputs][inputs] into the layer.
void pack(const Layer *layer, const float *weights) {
    const int64_t inputs = round_up(layer->inputs, BLOCK);
    float row[inputs];
    for (int64_t output = 0; output < layer->outputs; output++) {
        rotate(weights + output * layer->inputs, layer->inputs, row);
        const float step = weight_step(row, inputs);
        const float inverse = step > 1e-30f ? 1 / step : 0;
        int8_t *to = layer->weights + first_weight(output, inputs);
        vector sum = splat(0);
        for (int64_t i = 0; i < inputs; i += LANES) {
            const vector rounded = nearest(load(row + i) * inverse);
            int8_t bytes[LANES];
            store_bytes(bytes, rounded);
            UNROLLED(int n = 0; n < LANES; n += 4) memcpy(to + (i + n) * PANEL, bytes + n, 4);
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
    for (int64_t i = 0; i < inputs; i += LANES) store_bytes(bytes + i, load(rotated + i) * inverse);
    for (int64_t i = 0; i < inputs; i++) bytes[i] += ZERO;
    return step;
}

// The normal distribution's tail is formula 7.1.26 of Abramowitz and Stegun.
INLINE vector gelu(vector x) {
    const vector t = 1 / (1 + 0.23164189f * absolute(x));
    const vector high = 0.71070687f + t * (-0.72657601f + t * 0.53070271f);
    const vector series = t * (0.12741480f + t * (-0.14224837f + t * high));
    const vector tail = series * exp2_of(x * x * (float)(-M_LOG2E / 2));
    return higher(splat(0), x) - absolute(x) * tail;
}

// Write `count` outputs from `first` on, in whole strips and at most a tile's, for so many rows.
static void multiply(const Layer *layer, int64_t first, int count, const uint8_t *bytes,
                     const float *steps, int64_t rows, float *out) {
    const int64_t inputs = round_up(layer->inputs, BLOCK), outputs = layer->outputs;
    const int8_t *weights = layer->weights + first * inputs;
    const int32_t *offsets = layer->offsets + first;
    const float *scales = layer->scales + first, *bias = layer->bias + first;
    const int ends_in_gelu = layer->ends_in_gelu, overhangs = first + count > outputs;
    // The next weights are fetched over all the passes. A single one is a stream, and needs no help.
    const int64_t passes = round_up(rows, PASS_ROWS) / PASS_ROWS;
    Prefetch ahead = {weights + count * inputs, passes > 1 ? round_up(128, passes) / passes : 0};
    for (int64_t top = 0; top < rows; top += TILE_ROWS) {
        const int height = smaller(TILE_ROWS, rows - top);
        int32_t sums[TILE_ROWS][TILE_OUTPUTS] __attribute__((aligned(64)));
        multiply_tile(height, count, bytes + top * inputs, inputs, weights, *sums, &ahead);
        for (int row = 0; row < height; row++) {
            float last[TILE_OUTPUTS], *to = out + (top + row) * outputs + first;
            const float step = steps[top + row];
            for (int n = 0; n < count; n += LANES) {
                const vector sum = to_floats(load_integers(sums[row] + n) - load_integers(offsets + n));
                const vector x = sum * (step * load(scales + n)) + load(bias + n);
                store((overhangs ? last : to) + n, ends_in_gelu ? gelu(x) : x);
            }
            if (overhangs) memcpy(to, last, (outputs - first) * sizeof(float));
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
            multiply(layer, first, STRIP, bytes + top * inputs, steps + top, end - top,
                     out + top * outputs);
    }
}

// Apply the layer to [rows][inputs]. If [strip][row] says which strips are `wanted`, the rest of
// `out` is left as it is.
void linear(const Layer *layer, const float *input, int64_t rows, const uint8_t *wanted, float *out,
            int64_t threads) {
    const int64_t inputs = round_up(layer->inputs, BLOCK), padded = round_up(layer->outputs, STRIP);
    // The rounded rows take up to about CACHED_BYTES of the caller's stack.
    const int64_t cached = round_up(smaller(rows, CACHED_BYTES / inputs) + 1, TILE_ROWS);
    uint8_t bytes[cached * inputs] __attribute__((aligned(64)));
    float steps[cached];
#pragma omp parallel num_threads(threads)
    for (int64_t top = 0; top < rows; top += cached) {
        const int64_t count = smaller(cached, rows - top);
        float rotated[inputs] __attribute__((aligned(64))), *to = out + top * layer->outputs;
        if (top) { // Another thread may still be reading the rows before these.
#pragma omp barrier
        }
#pragma omp for
        for (int64_t row = 0; row < count; row++)
            steps[row] = quantize(input + (top + row) * layer->inputs, layer->inputs, rotated,
                                  bytes + row * inputs);
        if (wanted)
#pragma omp for schedule(dynamic, 8) nowait
            for (int64_t first = 0; first < padded; first += STRIP)
                multiply_some(layer, first, bytes, steps, count, to,
                              wanted + first / STRIP * rows + top);
        else
#pragma omp for schedule(guided) nowait
            for (int64_t first = 0; first < padded; first += TILE_OUTPUTS)
                multiply(layer, first, smaller(TILE_OUTPUTS, padded - first), bytes, steps, count, to);
    }
}
