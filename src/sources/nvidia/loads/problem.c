#include "sources/nvidia/loads/problem.h"

#include <math.h>
#include <string.h>

/* These follow kernels/pipe.ptx. */
enum {
    VECTOR_REGISTERS = 4,
    CHAIN_LENGTH = 32,
    A_TILES = 4,
    TILE_ROWS = 16,
    TILE_COLUMNS = 8,
    A_ROWS = A_TILES * TILE_ROWS,
    B_COLUMNS = 2 * A_TILES * TILE_COLUMNS,
    TENSOR_VECTORS = 8,
    SUMS_PER_LANE = 64,
    MOST_DEPTH = 32,
};

struct number_format {
    const char *name, *kernel;
    unsigned steps;
    unsigned bits, exponent_bits; /* of an operand; an integer has no exponent */
    /*
     * Tensor cores round in ways that are not documented, so their operands are whole numbers, and
     * so small that no sum needs rounding: under 2^23 in FP32, and under 2^13 for FP8, whose sums
     * keep fewer bits. Each sum has one wide product, from the first step, and many narrow ones.
     */
    unsigned significant_bits, wide_product_bits, product_bits;
};

static const struct number_format formats[PIPE_COUNT] = {
    [PIPE_FP64] = {"fp64", "check_fp64", 64, 64, 11, 0, 0, 0},
    [PIPE_FP32] = {"fp32", "check_fp32", 128, 32, 8, 0, 0, 0},
    [PIPE_INTEGER] = {"integer", "check_integer", 128, 32, 0, 0, 0, 0},
    [PIPE_TENSOR_FP16] = {"tensor-fp16", "check_tensor_fp16", 16, 16, 5, 11, 22, 13},
    [PIPE_TENSOR_BF16] = {"tensor-bf16", "check_tensor_bf16", 16, 16, 8, 8, 16, 14},
    [PIPE_TENSOR_TF32] = {"tensor-tf32", "check_tensor_tf32", 16, 32, 8, 11, 22, 14},
    [PIPE_TENSOR_INT8] = {"tensor-int8", "check_tensor_int8", 8, 8, 0, 7, 14, 14},
    [PIPE_TENSOR_FP8] = {"tensor-fp8", "check_tensor_fp8", 2, 8, 4, 4, 8, 6},
    [PIPE_TENSOR_FP64] = {"tensor-fp64", "check_tensor_fp64", 2, 64, 11, 53, 52, 48},
};

const char *pipe_name(enum pipe pipe)
{
    return formats[pipe].name;
}

const char *problem_kernel(enum pipe pipe)
{
    return formats[pipe].kernel;
}

static bool is_tensor(const struct number_format *format)
{
    return format->product_bits > 0;
}

static size_t register_bytes(const struct number_format *format)
{
    return format->bits == 64 ? 8 : 4;
}

static size_t step_bytes(const struct number_format *format)
{
    return register_bytes(format) * VECTOR_REGISTERS * WARP_LANES *
           (is_tensor(format) ? TENSOR_VECTORS : 1);
}

/* The length of a tile's rows: two registers in each of four lanes. */
static size_t depth_of(const struct number_format *format)
{
    return 8 * register_bytes(format) * 8 / format->bits;
}

struct problem_size problem_size(enum pipe pipe)
{
    const struct number_format *format = &formats[pipe];
    size_t results = is_tensor(format) ? SUMS_PER_LANE : (size_t)format->steps * CHAIN_LENGTH;
    size_t products = is_tensor(format) ? 2 * depth_of(format) * format->steps : 1;

    return (struct problem_size){format->steps, format->steps * step_bytes(format), results,
                                 results * register_bytes(format) / 4, 2 * products * results};
}

/* From 1 to 64 bits. */
static uint64_t random_bits(uint64_t *state, unsigned count)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);

    for (int i = 0; i < 2; i++)
        bits = (bits ^ bits >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return (bits ^ bits >> 32) >> (64 - count);
}

static unsigned fraction_bits(const struct number_format *format)
{
    return format->bits - 1 - format->exponent_bits;
}

static int exponent_bias(const struct number_format *format)
{
    return (1 << (format->exponent_bits - 1)) - 1;
}

static uint64_t pack_float(const struct number_format *format, uint64_t sign, int exponent,
                           uint64_t fraction)
{
    return sign << (format->bits - 1) |
           (uint64_t)(exponent + exponent_bias(format)) << fraction_bits(format) |
           (fraction & ((UINT64_C(1) << fraction_bits(format)) - 1));
}

/* IEEE 754 fixes how a multiply-add rounds, so here every bit of the mantissa can be random. */
static void make_chains(const struct number_format *format, uint64_t *random, unsigned char *table)
{
    for (size_t i = 0; i < (size_t)format->steps * WARP_LANES * VECTOR_REGISTERS; i++) {
        /* A factor from 0.5 to 2 keeps the chain far from overflow. */
        unsigned spread = i % VECTOR_REGISTERS == 1 ? 1 : 5;
        int exponent = (int)random_bits(random, spread) - (1 << (spread - 1));
        uint64_t bits = random_bits(random, 64);
        if (format->exponent_bits > 0)
            bits = pack_float(format, bits >> 63, exponent, bits);
        memcpy(table + i * register_bytes(format), &bits, register_bytes(format));
    }
}

/*
 * Where a step has element k of a row of A; the columns of B count as the rows after those. Each
 * four lanes hold rows r and r + 8 of a tile of A, or column r of two tiles of B.
 */
static size_t element_at(const struct number_format *format, size_t row, size_t k)
{
    size_t per_register = depth_of(format) / 8;
    size_t lane = row % 8 * 4 + k / per_register % 4, half = k / per_register / 4;
    size_t second = row / 8 % 2;
    size_t in_vector = row < A_ROWS ? 2 * half + second : 2 * second + half;

    return ((row / 16 * WARP_LANES + lane) * VECTOR_REGISTERS + in_vector) *
               register_bytes(format) +
           k % per_register * format->bits / 8;
}

/* A whole number of up to `width` bits, of either sign, times 2^scale. */
static uint64_t random_element(const struct number_format *format, uint64_t *random, unsigned width,
                               int scale)
{
    uint64_t size = random_bits(random, width), sign = random_bits(random, 1);

    if (format->exponent_bits == 0 || size == 0)
        return sign ? -size : size;
    int top = 63 - __builtin_clzll(size);
    return pack_float(format, sign, top + scale, size << ((int)fraction_bits(format) - top));
}

static void make_tiles(const struct number_format *format, uint64_t *random, bool is_first,
                       unsigned char *step)
{
    unsigned total = is_first ? format->wide_product_bits : format->product_bits;
    unsigned most = total <= format->significant_bits ? total - 1 : format->significant_bits;
    size_t depth = depth_of(format);

    for (size_t k = 0; k < depth; k++) {
        /* A and B share out the product's bits, and each has the most once. Their scales cancel. */
        unsigned spare = 2 * most - total;
        unsigned a_width =
            most - (unsigned)(k < 2 ? k * spare : random_bits(random, 16) % (spare + 1));
        int scale = (int)(random_bits(random, 16) % 9) - 4;
        for (size_t row = 0; row < A_ROWS + B_COLUMNS; row++) {
            size_t tile = row / TILE_ROWS;
            uint64_t bits = 0;
            /* A sum takes from one even tile of A, and at first a row there has one element. */
            if (row >= A_ROWS)
                bits = random_element(format, random, total - a_width, -scale);
            else if (!is_first || (tile % 2 == 0 && k == (row - tile / 2 * TILE_ROWS) % depth))
                bits = random_element(format, random, a_width, scale);
            memcpy(step + element_at(format, row, k), &bits, format->bits / 8);
        }
    }
}

void problem_make(enum pipe pipe, uint64_t seed, void *table)
{
    const struct number_format *format = &formats[pipe];
    uint64_t random = seed * PIPE_COUNT + pipe;

    if (!is_tensor(format))
        make_chains(format, &random, table);
    for (size_t i = 0; is_tensor(format) && i < format->steps; i++)
        make_tiles(format, &random, i == 0, (unsigned char *)table + i * step_bytes(format));
}

static void solve_chain(enum pipe pipe, const unsigned char *operands, uint32_t *words)
{
    union {
        double fp64[3];
        float fp32[3];
        uint32_t integer[6];
    } v;

    memcpy(&v, operands, 3 * register_bytes(&formats[pipe]));
    for (int i = 0; i < CHAIN_LENGTH; i++) {
        if (pipe == PIPE_FP64) {
            v.fp64[0] = fma(v.fp64[0], v.fp64[1], v.fp64[2]);
        } else if (pipe == PIPE_FP32) {
            v.fp32[0] = fmaf(v.fp32[0], v.fp32[1], v.fp32[2]);
        } else {
            uint64_t product = (uint64_t)v.integer[0] * v.integer[1];
            v.integer[0] = (uint32_t)((product + v.integer[2]) ^ product >> 33) + v.integer[1];
        }
        *words++ = v.integer[0];
        if (pipe == PIPE_FP64)
            *words++ = v.integer[1];
    }
}

static double element_value(const struct number_format *format, const unsigned char *at)
{
    uint64_t bits = 0, one = UINT64_C(1) << fraction_bits(format);

    memcpy(&bits, at, format->bits / 8);
    if (format->exponent_bits == 0 || bits == 0)
        return (int8_t)bits;
    int exponent = (int)(bits / one % (1U << format->exponent_bits)) - exponent_bias(format);
    double size = ldexp((double)(one + bits % one), exponent - (int)fraction_bits(format));
    return bits >> (format->bits - 1) ? -size : size;
}

/* Sum (row, column) gains A[row] x B[column] and A[row + 16] x B[column + 32]. */
static void add_step(const struct number_format *format, const unsigned char *step,
                     double sums[A_ROWS][B_COLUMNS / 2])
{
    double rows[A_ROWS + B_COLUMNS][MOST_DEPTH];
    size_t depth = depth_of(format);

    for (size_t row = 0; row < ARRAY_LEN(rows); row++) {
        for (size_t k = 0; k < depth; k++)
            rows[row][k] = element_value(format, step + element_at(format, row, k));
    }
    for (size_t row = 0; row < A_ROWS; row++) {
        for (size_t column = 0; column < B_COLUMNS / 2; column++) {
            const double *a = rows[row], *next_a = rows[(row + TILE_ROWS) % A_ROWS];
            const double *b = rows[A_ROWS + column],
                         *next_b = rows[A_ROWS + B_COLUMNS / 2 + column];
            double sum = sums[row][column];
            for (size_t k = 0; k < depth; k++)
                sum += a[k] * b[k] + next_a[k] * next_b[k];
            sums[row][column] = sum;
        }
    }
}

static void solve_tiles(const struct number_format *format, const unsigned char *table,
                        uint32_t *words)
{
    double sums[A_ROWS][B_COLUMNS / 2] = {{0}};

    for (size_t i = 0; i < format->steps; i++)
        add_step(format, table + i * step_bytes(format), sums);
    /* Of each tile, a lane has two neighbours in a row, and the two that are 8 rows below them. */
    for (size_t lane = 0; lane < WARP_LANES; lane++) {
        for (size_t i = 0; i < SUMS_PER_LANE; i++, words += register_bytes(format) / 4) {
            double sum = sums[i / 16 * TILE_ROWS + i / 2 % 2 * 8 + lane / 4]
                             [i / 4 % 4 * TILE_COLUMNS + lane % 4 * 2 + i % 2];
            if (format->bits == 64)
                memcpy(words, &sum, sizeof(sum));
            else if (format->exponent_bits > 0)
                memcpy(words, &(float){(float)sum}, sizeof(float));
            else
                *words = (uint32_t)(int32_t)sum;
        }
    }
}

void problem_solve(enum pipe pipe, const void *table, uint32_t *words)
{
    const struct number_format *format = &formats[pipe];
    size_t lane_bytes = step_bytes(format) / WARP_LANES;
    const unsigned char *bytes = table;

    if (is_tensor(format)) {
        solve_tiles(format, table, words);
        return;
    }
    for (size_t lane = 0; lane < WARP_LANES; lane++) {
        for (size_t step = 0; step < format->steps; step++) {
            solve_chain(pipe, bytes + (step * WARP_LANES + lane) * lane_bytes, words);
            words += CHAIN_LENGTH * register_bytes(format) / 4;
        }
    }
}

uint64_t checksum_of(const uint32_t *words, size_t count)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < count; i++)
        sum = sum * CHECKSUM_FACTOR + words[i];
    return sum;
}

uint64_t checksum_weight(uint64_t later_words)
{
    uint64_t weight = 1;

    for (uint64_t power = CHECKSUM_FACTOR; later_words > 0; later_words /= 2, power *= power)
        weight *= later_words % 2 ? power : 1;
    return weight;
}

uint64_t checksum_repeats(size_t words, uint32_t rounds)
{
    uint64_t factor = 0, round_weight = checksum_weight(words);

    for (uint32_t i = 0; i < rounds; i++)
        factor = factor * round_weight + 1;
    return factor;
}
