/* Least squares with every unknown between 0 and 1, from the normal equations. */
#pragma once

#include "base/util.h"

/* Matrices are `size` by `size`, row after row. */
struct normal_equations {
    size_t size;
    double *gram;    /* the products of the columns */
    double *inverse; /* of `gram`; huge along any direction that the data does not determine */
};

void normal_equations_init(struct normal_equations *equations, size_t size);
void normal_equations_free(struct normal_equations *equations);

/* Call it once the upper triangle of `gram` is filled in. */
void normal_equations_invert(struct normal_equations *equations);

/* `products` has each column's product with the measurements. */
void normal_equations_solve(const struct normal_equations *equations, const double *products,
                            double *solution);
