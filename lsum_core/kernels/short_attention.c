// Attention in training, for many short sequences that lie end to end, and its gradients.
//
// The backward pass computes the weights again, which for a sentence is quicker than keeping them.
#include "simd.h"

#define LONGEST 128 // tokens

// Sequence n has the rows from bounds[n] to bounds[n + 1], of tensors that are [row][head][channel].
typedef struct {
    const float *queries, *keys, *values;
    const int64_t *reader_bounds, *read_bounds;
    int64_t sequences, heads, width, is_causal;
} Batch;

// One head of one sequence. Its rows begin at the two offsets, and lie `stride` apart.
typedef struct {
    int64_t readers, tokens, reader_offset, token_offset, stride, width;
} Head;

typedef float Square[LONGEST][LONGEST]; // [reader][token]

INLINE Head head_of(const Batch *batch, int64_t sequence, int64_t head) {
    const int64_t *readers = batch->reader_bounds + sequence, *read = batch->read_bounds + sequence;
    const int64_t width = batch->width, stride = batch->heads * width;
    return (Head){readers[1] - readers[0],          read[1] - read[0],
                  readers[0] * stride + head * width, read[0] * stride + head * width,
                  stride,                           width};
}

// Multiply up to ROWS rows with as many columns as fill so many vectors.
INLINE void multiply_tile(int vectors, const float *left, int64_t row_stride, int64_t depth_stride,
                          int64_t rows, int64_t depth, const float *right, float *out,
                          int64_t stride) {
    vector total[ROWS][2] = {0};
    for (int64_t at = 0; at < depth; at++)
        UNROLLED(int row = 0; row < ROWS; row++)
        UNROLLED(int n = 0; n < vectors; n++)
            total[row][n] += left[smaller(row, rows - 1) * row_stride + at * depth_stride] *
                             load(right + at * stride + n * LANES);
    UNROLLED(int row = 0; row < ROWS; row++)
    UNROLLED(int n = 0; n < vectors; n++)
        store(out + smaller(row, rows - 1) * stride + n * LANES, total[row][n]);
}

// Multiply [rows][depth] with [depth][columns]. The left side's strides let it be transposed.
static void multiply(const float *left, int64_t row_stride, int64_t depth_stride, int64_t rows,
                     int64_t depth, const float *right, float *out, int64_t stride,
                     int64_t columns) {
    for (int64_t top = 0; top < rows; top += ROWS)
        for (int64_t first = 0; first < columns; first += 2 * LANES)
            UNROLLED(int vectors = VECTORS; vectors <= 2; vectors++)
                if (vectors == smaller(2, (columns - first) / LANES))
                    multiply_tile(vectors, left + top * row_stride, row_stride, depth_stride,
                                  rows - top, depth, right + first, out + top * stride + first,
                                  stride);
}

// Write the product of each reader's row with each token's, times `scale`.
static void pair_up(Head head, const float *of_readers, const float *of_tokens, float scale,
                    Square out) {
    const int64_t padded = round_up(head.tokens, PANEL);
    float transposed[head.width][LONGEST];
    of_tokens += head.token_offset;
    for (int64_t at = 0; at < padded; at++)
        for (int64_t n = 0; n < head.width; n++)
            transposed[n][at] = at < head.tokens ? scale * of_tokens[at * head.stride + n] : 0;
    multiply(of_readers + head.reader_offset, head.stride, 1, head.readers, head.width, *transposed,
             *out, LONGEST, padded);
}

static void sum_for_readers(Head head, Square weights, const float *of_tokens, float *out) {
    multiply(*weights, LONGEST, 1, head.readers, head.tokens, of_tokens + head.token_offset,
             out + head.reader_offset, head.stride, head.width);
}

static void sum_for_tokens(Head head, Square weights, const float *of_readers, float *out) {
    multiply(*weights, 1, LONGEST, head.tokens, head.readers, of_readers + head.reader_offset,
             out + head.token_offset, head.stride, head.width);
}

static void weigh(const Batch *batch, Head head, Square weights) {
    const int64_t padded = round_up(head.tokens, LANES);
    pair_up(head, batch->queries, batch->keys, M_LOG2E / sqrtf(head.width), weights);
    for (int64_t reader = 0; reader < head.readers; reader++) {
        float *row = weights[reader];
        const int64_t seen = batch->is_causal ? smaller(reader + 1, head.tokens) : head.tokens;
        for (int64_t at = seen; at < padded; at++) row[at] = -INFINITY;
        const float inverse = 1 / exponentiate(row, padded);
        for (int64_t at = 0; at < padded; at += LANES) store(row + at, load(row + at) * inverse);
    }
}

void attend_short(const Batch *batch, float *out, int64_t threads) {
#pragma omp parallel for collapse(2) schedule(dynamic) num_threads(threads)
    for (int64_t sequence = 0; sequence < batch->sequences; sequence++)
        for (int64_t number = 0; number < batch->heads; number++) {
            const Head head = head_of(batch, sequence, number);
            Square weights;
            weigh(batch, head, weights);
            sum_for_readers(head, weights, batch->values, out);
        }
}

void attend_short_backward(const Batch *batch, const float *d_out, float *d_queries, float *d_keys,
                           float *d_values, int64_t threads) {
#pragma omp parallel for collapse(2) schedule(dynamic) num_threads(threads)
    for (int64_t sequence = 0; sequence < batch->sequences; sequence++)
        for (int64_t number = 0; number < batch->heads; number++) {
            const Head head = head_of(batch, sequence, number);
            Square weights, d_scores;
            weigh(batch, head, weights);
            sum_for_tokens(head, weights, d_out, d_values);
            pair_up(head, d_out, batch->values, 1 / sqrtf(head.width), d_scores);
            for (int64_t reader = 0; reader < head.readers; reader++) {
                float *own = weights[reader], *row = d_scores[reader];
                vector sum = splat(0);
                for (int64_t at = 0; at < head.tokens; at += LANES)
                    sum += load(own + at) * load(row + at);
                const float mean = lane_sum(sum);
                for (int64_t at = 0; at < head.tokens; at += LANES)
                    store(row + at, load(own + at) * (load(row + at) - mean));
            }
            sum_for_readers(head, d_scores, batch->keys, d_queries);
            sum_for_tokens(head, d_scores, batch->queries, d_keys);
        }
}
