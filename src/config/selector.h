/* dcgm-exporter's device selector: "f", "g", "i", "g:0,2-3", "g:0+i:2-4". */
#pragma once

#include "base/buffer.h"

enum {
    SELECTOR_MAX_RANGES = 64
};

struct selector {
    char kind;          /* 'f', 'g', 'i', or '+' for both; 0 selects nothing */
    size_t range_count; /* 0 selects every id */
    struct {
        unsigned first, last;
        bool of_instances;
    } ranges[SELECTOR_MAX_RANGES];
};

bool selector_parse(const char *text, struct selector *out, struct buffer *error);

/* Whether a GPU is selected, as a whole or, by `f`, through its instances. */
bool selector_has_gpu(const struct selector *selector, unsigned gpu);

/* Whether a MIG instance is, by its DCGM entity id. */
bool selector_has_instance(const struct selector *selector, unsigned entity_id);

/* Ids must ascend. Every other one of 128 fits. */
void selector_append(struct selector *selector, unsigned gpu);
