// An encoder's attention, in which every token reads every other, with products of 16-bit integers.
//
// A CPU multiplies those twice as fast as floats, and they are exact to a part in several thousand.
// A few queries at a time go from scores to results, so that no score leaves the nearest cache.
#include <omp.h>

#include "simd.h"

#define AHEAD 8 // A head's rows lie far apart, so each is fetched this many rows before its turn.
// A query's weights add up to at most the first, so that their sum with values fits in 32 bits.
#define WEIGHTS_SUM 524288.f
#define LARGEST_VALUE 4000.f

// The right side of a product, as [column / PANEL][depth / 2][PANEL][2], and each column's scale.
typedef struct {
    int16_t *entries;
    float *steps;
    int64_t depth;
} Table;

// DeBERTa adds two terms to a score: the query's product with a key for the distance between the
// two tokens, and the key's with a query for it. Each head has a table of each, in which the middle
// column stands for no distance, and a later column for a later token.
typedef struct {
    Table keys, queries;
    int64_t columns;
} Positions;

// Return the tables' part that begins at a panel's first column.
INLINE Table from_column(Table table, int64_t column) {
    return (Table){table.entries + column * table.depth, table.steps + column, table.depth};
}

// Return where a column has its pair of entries for this depth, which is even, and the next.
INLINE int16_t *entry(Table table, int64_t depth, int64_t column) {
    return table.entries + (column / PANEL * table.depth + depth) * PANEL + column % PANEL * 2;
}

// Round a row so that its product with another fits in 32 bits, and return its scale.
static float round_row(const float *row, int64_t width, int16_t *to) {
    const float step = magnitude(row, width) / (sqrtf((float)INT32_MAX / width) - 1) + 1e-30f;
    for (int64_t n = 0; n < width; n += LANES) store_words(to + n, load(row + n) * (1 / step));
    return step;
}

// Make each row a column of the table. The last row is repeated, to fill the last panel.
static void pack_rows(Table table, const float *rows, int64_t stride, int64_t count) {
    int16_t row[table.depth];
    for (int64_t at = 0; at < round_up(count, PANEL); at++) {
        fetch(rows + smaller(at + AHEAD, count - 1) * stride, table.depth * sizeof(float));
        table.steps[at] = round_row(rows + smaller(at, count - 1) * stride, table.depth, row);
        for (int64_t n = 0; n < table.depth; n += 2) memcpy(entry(table, n, at), row + n, 4);
    }
}

// Make each of the values' channels a column of the table.
static void pack_channels(Table table, const float *rows, int64_t stride, int64_t count,
                          int64_t width) {
    float largest[width], inverses[width];
    memset(largest, 0, sizeof largest);
    for (int64_t at = 0; at < count; at++) {
        fetch(rows + smaller(at + AHEAD, count - 1) * stride, sizeof largest);
        for (int64_t n = 0; n < width; n += LANES)
            store(largest + n, higher(load(largest + n), absolute(load(rows + at * stride + n))));
    }
    for (int64_t n = 0; n < width; n++)
        inverses[n] = 1 / (table.steps[n] = largest[n] / LARGEST_VALUE + 1e-30f);
    for (int64_t at = 0; at < table.depth; at += 2)
        for (int64_t n = 0; n < width; n += LANES) {
            integers pair[2];
            UNROLLED(int i = 0; i < 2; i++) pair[i] = to_integers(
                load(rows + smaller(at + i, count - 1) * stride + n) * load(inverses + n));
            store_integers(entry(table, at, n), (pair[0] & 0xffff) | pair[1] << 16);
        }
}

// Multiply [ROWS][depth] with as many of the table's first columns as fill so many vectors.
INLINE void multiply_tile(int vectors, const int16_t *rows, const float *steps, Table table,
                          float *out, int64_t stride) {
    integers total[ROWS][2] = {0};
    for (int64_t at = 0; at < table.depth; at += 2)
        UNROLLED(int row = 0; row < ROWS; row++)
        UNROLLED(int n = 0; n < vectors; n++)
            total[row][n] = dot_words(total[row][n], splat_bytes(rows + row * table.depth + at),
                                      load_integers(entry(table, at, n * LANES)));
    UNROLLED(int row = 0; row < ROWS; row++)
    UNROLLED(int n = 0; n < vectors; n++)
        store(out + row * stride + n * LANES,
              to_floats(total[row][n]) * steps[row] * load(table.steps + n * LANES));
}

// Multiply [ROWS][depth] with the table's first columns, in whole panels.
static void multiply(const int16_t *rows, const float *steps, Table table, int64_t columns,
                     float *out, int64_t stride) {
    for (int64_t first = 0; first < columns; first += 2 * LANES)
        if (round_up(columns, PANEL) - first > LANES)
            multiply_tile(2, rows, steps, from_column(table, first), out + first, stride);
        else multiply_tile(1, rows, steps, from_column(table, first), out + first, stride);
}

// Round the ROWS rows that begin at `top`, with scales that make a product a score in bits.
static void round_rows(const float *rows, int64_t stride, int64_t top, int64_t count, int64_t width,
                       int16_t *to, float *steps) {
    for (int row = 0; row < ROWS; row++) {
        fetch(rows + smaller(top + row + AHEAD, count - 1) * stride, width * sizeof(float));
        steps[row] = round_row(rows + smaller(top + row, count - 1) * stride, width,
                               to + row * width) * (float)M_LOG2E / sqrtf(width);
    }
}

// Add to `out` the products of the rows at `top` with their distances to so many tokens.
INLINE void add_distances(const int16_t *rows, const float *steps, int64_t top, Table table,
                          int64_t columns, int64_t tokens, float *out, int64_t row_stride,
                          int64_t token_stride) {
    const int64_t own = columns / 2 - top, first = (own - ROWS + 1) / PANEL * PANEL;
    float products[ROWS][round_up(own + tokens - first, PANEL)];
    multiply(rows, steps, from_column(table, first), own + tokens - first, *products,
             sizeof *products / sizeof(float));
    for (int64_t at = 0; at < tokens; at++)
        UNROLLED(int row = 0; row < ROWS; row++)
            out[row * row_stride + at * token_stride] += products[row][own - row - first + at];
}

// Round scores to weights, and return the scale that makes them add up to one.
static float round_weights(float *scores, int64_t count, int16_t *weights) {
    const float sum = exponentiate(scores, count), gain = fminf(INT16_MAX, WEIGHTS_SUM / sum);
    for (int64_t at = 0; at < count; at += LANES) store_words(weights + at, load(scores + at) * gain);
    return 1 / (gain * sum);
}

// Round [2][head][column][channel], which are the keys and then the queries of the distances.
void pack_positions(const Positions *positions, const float *rows, int64_t heads) {
    const int64_t count = heads * positions->columns, width = positions->keys.depth;
    pack_rows(positions->keys, rows, width, count);
    pack_rows(positions->queries, rows + count * width, width, count);
}

// Attend from the first `readers` of [token][queries, keys and values][head][channel] to them all.
// For each thread, `tables` has [2][padded][width], and with positions `terms` has [padded][padded].
void attend_within(const float *qkv, int64_t tokens, int64_t readers, int64_t heads, int64_t width,
                   const Positions *positions, float *out, int16_t *tables, float *terms,
                   int64_t threads) {
    const int64_t padded = round_up(tokens, PANEL), part = heads * width, stride = 3 * part;
#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (int64_t head = 0; head < heads; head++) {
        const float *queries = qkv + head * width;
        float key_steps[padded], value_steps[width], steps[ROWS], scores[ROWS][padded];
        int16_t rows[ROWS * width], weights[ROWS][padded];
        const Table keys = {tables + 2 * omp_get_thread_num() * padded * width, key_steps, width};
        const Table values = {keys.entries + padded * width, value_steps, padded};
        pack_rows(keys, queries + part, stride, tokens);
        pack_channels(values, queries + 2 * part, stride, tokens, width);

        float *added = positions ? terms + omp_get_thread_num() * padded * padded : NULL;
        const int64_t columns = positions ? positions->columns : 0;
        if (positions) memset(added, 0, round_up(readers, ROWS) * padded * sizeof(float));
        for (int64_t top = 0; positions && top < tokens; top += ROWS) {
            round_rows(queries + part, stride, top, tokens, width, rows, steps);
            add_distances(rows, steps, top, from_column(positions->queries, head * columns),
                          columns, readers, added + top, 1, padded);
        }
        for (int64_t top = 0; top < readers; top += ROWS) {
            round_rows(queries, stride, top, tokens, width, rows, steps);
            multiply(rows, steps, keys, tokens, *scores, padded);
            if (positions) {
                for (int64_t at = 0; at < ROWS * padded; at += LANES)
                    store(*scores + at, load(*scores + at) + load(added + top * padded + at));
                add_distances(rows, steps, top, from_column(positions->keys, head * columns),
                              columns, tokens, *scores, padded, 1);
            }
            for (int row = 0; row < ROWS; row++) {
                for (int64_t at = tokens; at < padded; at++) scores[row][at] = -INFINITY;
                steps[row] = round_weights(scores[row], padded, weights[row]);
            }
            float results[ROWS][width];
            multiply(*weights, steps, values, width, *results, width);
            for (int row = 0; row < smaller(ROWS, readers - top); row++)
                memcpy(out + (top + row) * part + head * width, results[row], sizeof *results);
        }
    }
}
