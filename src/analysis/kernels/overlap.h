/* Each sample, with the launches that ran during it. */
#pragma once

#include "analysis/input.h"

struct launch_share {
    size_t operation;
    double share; /* of the sample's time */
};

struct sample_overlap {
    struct run_sample sample;
    struct launch_share *shares; /* one for each operation in it */
    size_t count;
    double covered; /* the share of its time in which anything of the program ran */
    double foreign; /* the share in which kernels ran that were not traced */
    bool crowded;   /* too much ran at once to keep track of */
};

/* Restarts the input. Without `with_launches`, only the samples are filled in. */
struct overlap_reader *overlap_new(const struct run_input *input, bool with_launches);
void overlap_free(struct overlap_reader *reader);

/* NULL at the end. The result holds until the next call. */
const struct sample_overlap *overlap_next(struct overlap_reader *reader);
