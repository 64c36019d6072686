// BART's decoder layers for one step, as `models/bart/layers.py` defines them.
//
// Each product's weights push the interpreter out of the CPU's caches. So calling the kernels one by
// one from Python would take a quarter of a step that has few rows.
#include "kernels.h"

// A block has two products, with attention or GELU between them, and a residual connection.
typedef struct {
    const Layer *first, *last;
    const Norm *norm;
} Block;

enum { TO_SUMMARY, TO_SOURCE, FEED_FORWARD, BLOCKS };

typedef struct {
    const Cache *sources, *summaries;
    int64_t requests, rows, layers, heads, width; // The width is a head's.
} Step;

// Take the states through [layer][BLOCKS], in place. `spare` and `attended` are as large as `states`,
// and `inner` has room for the widest product.
void decode_layers(const Block *block, const Step *step, float *states, float *spare,
                   float *attended, float *inner, int64_t threads) {
    const int64_t count = step->requests, rows = step->rows, heads = step->heads, width = step->width;
    float *in = states, *out = spare;
    for (int64_t layer = 0; layer < step->layers; layer++)
        for (int kind = 0; kind < BLOCKS; kind++, block++) {
            linear(block->first, in, rows, NULL, inner, threads);
            if (kind == TO_SUMMARY)
                attend_to_summaries(step->summaries, count, layer, heads, width, inner, attended,
                                    threads);
            if (kind == TO_SOURCE)
                attend_to_sources(step->sources, count, layer, heads, width, inner, attended,
                                  threads);
            linear(block->last, kind == FEED_FORWARD ? inner : attended, rows, NULL, out, threads);
            add_and_normalize(block->norm, out, in, rows, threads);
            float *const written = out;
            out = in, in = written;
        }
    if (in != states) memcpy(states, in, rows * heads * width * sizeof(float));
}
