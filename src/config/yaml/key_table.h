/* Every key of the three schemas of the configuration file. */
#pragma once

#include "config/release_signs.h"

enum config_key_kind {
    KEY_FLAG,     /* the flag's value as it stands; a list for a flag that takes several */
    KEY_PATH,     /* the same, but a relative one starts from the file's folder */
    KEY_INTERVAL, /* a duration, for a flag in milliseconds */
    KEY_HOURS,    /* a duration, for a flag in hours */
    KEY_OF_GROUP, /* like KEY_FLAG for only some fields, and the flag has no meaning here */
    /* These have code of their own. */
    KEY_TEXT,
    KEY_LIST,
    KEY_TEXT_OR_LIST,
};

struct config_key {
    const char *path; /* "[]" is each item of a list, and "*" any name */
    unsigned schemas; /* a bit for each enum config_schema */
    enum config_key_kind kind;
    const char *flag; /* NULL if it has code of its own */
    bool is_required; /* in each item, or under each name */
};

extern const struct config_key config_keys[]; /* a NULL path ends it */
