/* What the settings show of the release of dcgm-exporter that they were written for. */
#pragma once

#include "config/flags.h"

/* The schemas of the YAML file. */
enum config_schema {
    SCHEMA_NONE, /* there is no file */
    SCHEMA_1,    /* version 1, from 4.8.3 on */
    SCHEMA_2_OF_4_8_4,
    SCHEMA_2_OF_4_9_0,
    SCHEMA_2_OF_EITHER, /* version 2, with only the keys that both have */
};

/* Each text is a flag's name with its dashes, or a variable's. It is empty if none was given. */
struct release_signs {
    enum config_schema schema;
    char since_4_8_3[80], since_4_8_4[80], since_4_9_0[80]; /* the first that is new in it */
    bool joined_selector; /* a flag or variable has + in a selector, as from 4.8.3 on */
};

/* Notes the flags and variables of a parsed line. What a file has set is no sign. */
void release_signs_note_flags(struct release_signs *signs, const struct command_line *line);
