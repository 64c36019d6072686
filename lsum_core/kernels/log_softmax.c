// The log-softmax of the strips that `linear.c` has written. The others' tokens get no probability.
#include "simd.h"

// Return the log of the sum of the exponentials. `wanted` has a byte for each strip, `stride` apart.
static float log_sum_exp(const float *row, int64_t outputs, const uint8_t *wanted, int64_t stride) {
    const int64_t whole = outputs / STRIP * STRIP;
    float last[STRIP];
    for (int n = 0; n < STRIP; n++) last[n] = whole + n < outputs ? row[whole + n] : -INFINITY;
    vector best = splat(-INFINITY), sum = splat(0);
    UNROLLED(int is_summing = 0; is_summing < 2; is_summing++) {
        for (int64_t first = 0; first < outputs; first += STRIP) {
            if (!wanted[first / STRIP * stride]) continue;
            UNROLLED(int n = 0; n < STRIP; n += LANES) {
                const vector logits = load((first < whole ? row + first : last) + n);
                if (is_summing) sum += exp2_of((logits - best) * (float)M_LOG2E);
                else best = higher(best, logits);
            }
        }
        best = splat(lane_max(best));
    }
    return best[0] + logf(lane_sum(sum));
}

// Change [rows][outputs] in place. `wanted` is [strip][row].
void log_softmax(float *logits, int64_t rows, int64_t outputs, const uint8_t *wanted,
                 int64_t threads) {
#pragma omp parallel for num_threads(threads)
    for (int64_t number = 0; number < rows; number++) {
        float *row = logits + number * outputs;
        const float total = log_sum_exp(row, outputs, wanted + number, rows);
        for (int64_t first = 0; first < outputs; first += STRIP) {
            const int64_t end = smaller(first + STRIP, outputs);
            if (wanted[first / STRIP * rows + number])
                for (int64_t n = first; n < end; n++) row[n] -= total;
            else
                for (int64_t n = first; n < end; n++) row[n] = -INFINITY;
        }
    }
}
