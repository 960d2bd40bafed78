#include "analysis/kernels/least_squares.h"

#include <math.h>
#include <string.h>

enum {
    MOST_SWEEPS = 2000
};

#define RIDGE 1e-9 /* of the diagonal: it lets columns that are alike, or empty, be inverted */
#define SETTLED 1e-7

void normal_equations_init(struct normal_equations *equations, size_t size)
{
    equations->size = size;
    equations->gram = xcalloc(size * size, sizeof(double));
    equations->inverse = xcalloc(size * size, sizeof(double));
}

void normal_equations_free(struct normal_equations *equations)
{
    free(equations->gram);
    free(equations->inverse);
}

/* Gauss-Jordan elimination in place, which a positive definite matrix allows without pivoting. */
void normal_equations_invert(struct normal_equations *equations)
{
    const size_t size = equations->size;
    double *gram = equations->gram, *inverse = equations->inverse;

    for (size_t row = 0; row < size; row++) {
        gram[row * size + row] += RIDGE * gram[row * size + row] + RIDGE * RIDGE;
        for (size_t column = 0; column < row; column++)
            gram[row * size + column] = gram[column * size + row];
    }
    memcpy(inverse, gram, size * size * sizeof(double));
    for (size_t at = 0; at < size; at++) {
        double *pivot_row = inverse + at * size;
        double pivot = fmax(pivot_row[at], RIDGE * gram[at * size + at]);
        pivot_row[at] = 1;
        for (size_t column = 0; column < size; column++)
            pivot_row[column] /= pivot;
        for (double *row = inverse; row < inverse + size * size; row += size) {
            double factor = row[at];
            if (row == pivot_row || factor == 0)
                continue;
            row[at] = 0;
            for (size_t column = 0; column < size; column++)
                row[column] -= factor * pivot_row[column];
        }
    }
}

static double dot(const double *a, const double *b, size_t size)
{
    double sum = 0;

    for (size_t i = 0; i < size; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Coordinate descent, from the solution that has no bounds. */
void normal_equations_solve(const struct normal_equations *equations, const double *products,
                            double *solution)
{
    const size_t size = equations->size;
    double largest_move = 1;

    for (size_t i = 0; i < size; i++)
        solution[i] = fmin(fmax(dot(equations->inverse + i * size, products, size), 0), 1);
    for (int sweep = 0; sweep < MOST_SWEEPS && largest_move > SETTLED; sweep++) {
        largest_move = 0;
        for (size_t i = 0; i < size; i++) {
            const double *row = equations->gram + i * size;
            double best = solution[i] + (products[i] - dot(row, solution, size)) / row[i];
            best = fmin(fmax(best, 0), 1);
            largest_move = fmax(largest_move, fabs(best - solution[i]));
            solution[i] = best;
        }
    }
}
