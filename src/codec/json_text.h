/* Making JSON strings from text that came from outside. */
#pragma once

#include <jansson.h>

/* Control characters and broken UTF-8 become '?'. NULL and the empty text become null. */
json_t *json_text(const char *text);
