#include "base/json_size.h"

#include <string.h>

static void take(struct json_counter *counter, char c)
{
    if (counter->in_string) {
        counter->in_string = counter->escaped || c != '"';
        counter->escaped = !counter->escaped && c == '\\';
    } else if (c == '{' || c == '[') {
        counter->depth++;
        counter->count++;
    } else if (counter->depth == 0) {
        counter->ended = strchr(" \t\r\n", c) == NULL;
    } else if (c == '}' || c == ']') {
        counter->ended = --counter->depth == 0;
    } else {
        counter->in_string = c == '"';
        counter->count += c == ',';
    }
}

size_t json_counter_add(struct json_counter *counter, const char *text, size_t length)
{
    for (size_t at = 0; at < length && !counter->ended; at++)
        take(counter, text[at]);
    return counter->count;
}

size_t json_count_values(const char *text, size_t length)
{
    return json_counter_add(&(struct json_counter){0}, text, length);
}
