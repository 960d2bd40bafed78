/* What dcgmi health prints, and the bits of a group's mask. */
#pragma once

#include "model/documents/health.h"
#include "model/entity.h"

/* The systems that a letter of --set stands for; 0 for one that is not watched here. */
uint32_t health_mask_of(char letter);

void health_print_watches(uint32_t mask, bool as_json);

/* A member of the group, and its verdict. */
struct health_member {
    const char *heading, *key; /* "GPU_I" and "3" */
    const char *title;         /* "GPU_I 3" */
    const struct doc_verdict *verdict;
    enum entity_kind kind; /* ENTITY_KIND_COUNT for an instance or link that is not listed */
};
typedef ARRAY_OF(struct health_member) health_members;

/* The members' incidents, in the systems of the mask. */
void health_print_check(const health_members *members, uint32_t mask, bool as_json);
