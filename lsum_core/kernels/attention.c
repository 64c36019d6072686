// A decoding step's attention, for all requests at once: a few queries over a long cache.
//
// Both of attention's products are weighted sums of a table's rows, and a request's beams share
// the table, so it is read once for four of them. For each head, the cache holds keys as
// [token / PANEL][channel][PANEL], and then values as [channel / PANEL][token][PANEL].
#include "kernels.h"

#define BEAMS 4
#define TOGETHER (LANES == 16 ? 4 : 1) // The registers hold the sums of this many panels.
#define AHEAD 1024 // Values are fetched this many bytes before they are read.
#define EARLY_TOKENS 48 // A summary may be too short for that, so this many tokens are fetched first.

struct Cache {
    char *entries;          // [layer][head][keys and values]: a source's in bytes, else in bf16
    float *scales;          // A source has [layer][head][keys and values][step, middle][channel].
    const uint8_t *visible; // A summary has [beam][token], for which of its slots each beam sees,
    const int64_t *newest;  // and the slot that each beam writes now.
    int64_t capacity, tokens; // The capacity is in whole panels.
    int64_t first_row, beams;
};

// Round a panel's row to the nearest bf16, and a tie to the even one.
INLINE void store_bf16(uint16_t *to, const float *from) {
    UNROLLED(int n = 0; n < PANEL; n += LANES) {
        const integers raw = load_integers(from + n), is_nan = load(from + n) != load(from + n);
        const integers rounded = (raw + (~is_nan & (0x7fff + (raw >> 16 & 1)))) >> 16;
        store_words(to + n, to_floats(rounded | (is_nan & 0x40)));
    }
}

// Panels of rows of PANEL numbers. They begin `stride` bytes apart, and are fetched `ahead` bytes
// before they are read.
typedef struct {
    const char *entries;
    int in_bytes;
    int64_t rows, stride, ahead;
} Table;

INLINE void sum_panels(int panels, Table table, const float *weights, int64_t weights_stride,
                       float *sums, int64_t sums_stride) {
    const int size = table.in_bytes ? 1 : 2;
    vector total[BEAMS][TOGETHER * VECTORS] = {0};
    for (int64_t row = 0; row < table.rows; row++, table.entries += PANEL * size)
        UNROLLED(int n = 0; n < panels * VECTORS; n++) {
            const char *from = table.entries + n / VECTORS * table.stride + n % VECTORS * LANES * size;
            if (n % VECTORS == 0) __builtin_prefetch(from + table.ahead);
            const vector entries = table.in_bytes ? load_bytes(from) : load_bf16(from);
            UNROLLED(int beam = 0; beam < BEAMS; beam++)
                total[beam][n] += weights[beam * weights_stride + row] * entries;
        }
    UNROLLED(int beam = 0; beam < BEAMS; beam++)
    UNROLLED(int n = 0; n < panels * VECTORS; n++)
        store(sums + beam * sums_stride + n * LANES, total[beam][n]);
}

// For each beam, sum the table's rows by that beam's weights, into [beam][columns].
INLINE void weighted_sums(Table table, const float *weights, int64_t weights_stride, float *sums,
                          int64_t columns) {
    for (int64_t first = 0; first < columns; first += TOGETHER * PANEL) {
        UNROLLED(int panels = 1; panels <= TOGETHER; panels++)
            if (panels == smaller(TOGETHER, (columns - first) / PANEL))
                sum_panels(panels, table, weights, weights_stride, sums + first, columns);
        table.entries += TOGETHER * table.stride;
    }
}

// Attend with one head. `block` counts the heads of all layers, and the rows are the request's.
INLINE void attend(const Cache *cache, int in_bytes, int64_t block, int64_t width,
                   const float *queries, int64_t queries_stride, float *out, int64_t out_stride) {
    const int64_t size = in_bytes ? 1 : 2, tokens = cache->tokens, padded = round_up(tokens, PANEL);
    const int64_t bytes = cache->capacity * width * size, panel = PANEL * width * size;
    // A short summary gets no look-ahead, which would meet pages that were never written.
    const int is_long = in_bytes || tokens > EARLY_TOKENS;
    const Table keys = {cache->entries + 2 * block * bytes, in_bytes, width, panel,
                        is_long * TOGETHER * panel};
    const Table values = {keys.entries + bytes, in_bytes, tokens, cache->capacity * PANEL * size,
                          is_long * AHEAD};
    const float *scales = in_bytes ? cache->scales + 4 * block * width : NULL;
    const float to_bits = M_LOG2E / sqrtf(width);

    for (int64_t first = 0; first < cache->beams; first += BEAMS) {
        const int64_t beams = smaller(BEAMS, cache->beams - first);
        float scaled[BEAMS][width], scores[BEAMS][padded], sums[BEAMS][width], totals[BEAMS];
        // A key's middle adds the same to all of a query's scores, so it is left out.
        for (int beam = 0; beam < BEAMS; beam++)
            for (int64_t n = 0; n < width; n++)
                scaled[beam][n] = beam >= beams ? 0
                                                : queries[(first + beam) * queries_stride + n] *
                                                      to_bits * (in_bytes ? scales[n] : 1);
        weighted_sums(keys, *scaled, width, *scores, padded);
        for (int beam = 0; beam < beams; beam++) {
            const uint8_t *visible = in_bytes ? NULL : cache->visible + (first + beam) * tokens;
            for (int64_t at = 0; !in_bytes && at < tokens; at++)
                scores[beam][at] = visible[at] ? scores[beam][at] : -INFINITY;
            for (int64_t at = tokens; at < padded; at++) scores[beam][at] = -INFINITY;
            totals[beam] = exponentiate(scores[beam], padded);
        }
        weighted_sums(values, *scores, padded, *sums, width);
        for (int beam = 0; beam < beams; beam++)
            for (int64_t n = 0; n < width; n++) {
                const float mean = sums[beam][n] / totals[beam];
                out[(first + beam) * out_stride + n] =
                    in_bytes ? mean * scales[2 * width + n] + scales[3 * width + n] : mean;
            }
    }
}

INLINE int64_t key_index(int64_t token, int64_t channel, int64_t width) {
    return token / PANEL * PANEL * width + channel * PANEL + token % PANEL;
}

INLINE int64_t value_index(int64_t token, int64_t channel, int64_t capacity) {
    return channel / PANEL * PANEL * capacity + token * PANEL + channel % PANEL;
}

// Round a layer's [token][keys and values][head][channel] to bytes, by each channel's own range.
void store_source(const Cache *cache, int64_t layer, int64_t heads, int64_t width,
                  const float *entries, int64_t threads) {
    const int64_t stride = 2 * heads * width, capacity = cache->capacity;
#pragma omp parallel for collapse(2) num_threads(threads)
    for (int64_t head = 0; head < heads; head++)
        for (int is_value = 0; is_value < 2; is_value++) {
            const int64_t table = 2 * (layer * heads + head) + is_value;
            char *to = cache->entries + table * capacity * width;
            float *scales = cache->scales + 2 * table * width;
            for (int64_t n = 0; n < width; n += LANES) {
                const float *from = entries + (is_value * heads + head) * width + n;
                vector low = load(from), high = low;
                for (int64_t token = 1; token < cache->tokens; token++) {
                    low = lower(low, load(from + token * stride));
                    high = higher(high, load(from + token * stride));
                }
                const vector step = (high - low) / 254 + 1e-30f, middle = (high + low) / 2;
                store(scales + n, step), store(scales + width + n, middle);
                for (int64_t token = 0; token < cache->tokens; token++) {
                    char bytes[LANES];
                    store_bytes(bytes, (load(from + token * stride) - middle) / step);
                    if (is_value) memcpy(to + value_index(token, n, capacity), bytes, LANES);
                    else
                        UNROLLED(int lane = 0; lane < LANES; lane++)
                            to[key_index(token, n + lane, width)] = bytes[lane];
                }
            }
        }
}

// The queries and the result are [row][head][channel].
void attend_to_sources(const Cache *caches, int64_t count, int64_t layer, int64_t heads,
                       int64_t width, const float *queries, float *out, int64_t threads) {
    const int64_t stride = heads * width;
#pragma omp parallel for collapse(2) schedule(guided) num_threads(threads)
    for (int64_t request = 0; request < count; request++)
        for (int64_t head = 0; head < heads; head++) {
            const int64_t at = caches[request].first_row * stride + head * width;
            attend(caches + request, 1, layer * heads + head, width, queries + at, stride, out + at,
                   stride);
        }
}

// Add the keys and values of [row][queries, keys and values][head][channel], and then attend.
void attend_to_summaries(const Cache *caches, int64_t count, int64_t layer, int64_t heads,
                         int64_t width, const float *qkv, float *out, int64_t threads) {
    const int64_t stride = heads * width;
#pragma omp parallel for collapse(2) schedule(guided) num_threads(threads)
    for (int64_t request = 0; request < count; request++)
        for (int64_t head = 0; head < heads; head++) {
            const Cache *cache = caches + request;
            const int64_t block = layer * heads + head, capacity = cache->capacity;
            uint16_t *keys = (uint16_t *)cache->entries + 2 * block * capacity * width;
            uint16_t *values = keys + capacity * width;
            const float *queries = qkv + 3 * cache->first_row * stride + head * width;
            const int64_t early = smaller(round_up(cache->tokens, PANEL), EARLY_TOKENS);
            fetch(keys, early * width * sizeof *keys);
            for (int64_t n = 0; n < width; n += PANEL)
                fetch(values + value_index(0, n, capacity), early * PANEL * sizeof *values);
            for (int64_t beam = 0; beam < cache->beams; beam++) {
                const float *key = queries + (3 * beam + 1) * stride, *value = key + stride;
                const int64_t slot = cache->newest[beam];
                for (int64_t n = 0; n < width; n += PANEL) {
                    uint16_t rounded[PANEL], *key_to = keys + key_index(slot, n, width);
                    store_bf16(rounded, key + n);
                    UNROLLED(int i = 0; i < PANEL; i++) key_to[i * PANEL] = rounded[i];
                    store_bf16(values + value_index(slot, n, capacity), value + n);
                }
            }
            attend(cache, 0, block, width, queries, 3 * stride,
                   out + cache->first_row * stride + head * width, stride);
        }
}
