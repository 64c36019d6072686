// A transformer's residual connection and the layer norm after it, while a row is still in cache.
#include "kernels.h"

struct Norm {
    const float *gain, *bias, *epsilon;
    int64_t width;
};

// Add the `residual` to [rows][width], and normalise each row in place.
void add_and_normalize(const Norm *norm, float *out, const float *residual, int64_t rows,
                       int64_t threads) {
    const float *gain = norm->gain, *bias = norm->bias;
    const int64_t width = norm->width;
#pragma omp parallel for num_threads(threads)
    for (int64_t number = 0; number < rows; number++) {
        float *row = out + number * width, sum = 0, squares = 0;
#pragma omp simd reduction(+ : sum)
        for (int64_t n = 0; n < width; n++) sum += row[n] += residual[number * width + n];
        const float mean = sum / width;
#pragma omp simd reduction(+ : squares)
        for (int64_t n = 0; n < width; n++) squares += (row[n] - mean) * (row[n] - mean);
        const float scale = 1 / sqrtf(squares / width + *norm->epsilon);
#pragma omp simd
        for (int64_t n = 0; n < width; n++) row[n] = (row[n] - mean) * scale * gain[n] + bias[n];
    }
}
