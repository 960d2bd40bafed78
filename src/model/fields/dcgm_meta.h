/* What DCGM says of each of its fields. Its clients size and parse values by this. */
#pragma once

#include "base/util.h"

/* No pointers: the rows need no relocation, so they cost nothing until they are read. */
struct dcgm_field_row {
    uint16_t id;
    char tag[10], unit[4]; /* the heading in `dcgmi dmon` */
    uint8_t width;
    char long_tag[49];
    char type; /* DCGM_FT_: 'b', 'd', 'i' or 's'. It is not always that of our own field */
    uint8_t size;
    bool is_of_entities;  /* or else of the whole node */
    uint8_t entity_group; /* dcgm_field_entity_group_t: the smallest that has values of its own */
    uint16_t nvml_id;
};

/* NULL if DCGM 4.6 has no such field. */
const struct dcgm_field_row *dcgm_field_by_id(unsigned id);
