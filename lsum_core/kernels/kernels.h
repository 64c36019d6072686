// The kernels that `decoder.c` calls. Each is described where it is defined.
#pragma once

#include "simd.h"

typedef struct Layer Layer;
typedef struct Norm Norm;
typedef struct Cache Cache;

void linear(const Layer *layer, const float *input, int64_t rows, const uint8_t *wanted, float *out,
            int64_t threads);
void add_and_normalize(const Norm *norm, float *out, const float *residual, int64_t rows,
                       int64_t threads);
void attend_to_sources(const Cache *caches, int64_t count, int64_t layer, int64_t heads,
                       int64_t width, const float *queries, float *out, int64_t threads);
void attend_to_summaries(const Cache *caches, int64_t count, int64_t layer, int64_t heads,
                         int64_t width, const float *qkv, float *out, int64_t threads);
