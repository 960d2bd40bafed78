/* Noticing that the program wants CUPTI for itself, before its first call gets there. */
#pragma once

#include <stdbool.h>

/* The CUPTI that the program has loaded, or else ours. NULL if there is none. */
void *giving_way_find_cupti(void);

/* From now on, `leave` is called with the cause before any call that would clash with ours. */
void giving_way_watch(void *cupti, void (*leave)(const char *cause));

/* Whether a second copy of CUPTI has been loaded, whose calls cannot be seen. */
bool giving_way_sees_copies(void);
