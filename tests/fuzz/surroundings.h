/* What a parser of files and command lines expects around it: a file, and somewhere to print. */
#pragma once

#include "base/text.h"
#include "fuzz.h"

#include <string.h>
#include <unistd.h>

/* The caller frees it. */
static inline char *text_of(const uint8_t *data, size_t size)
{
    return memcpy(xcalloc(size + 1, 1), data, size);
}

/* Valid UTF-8 with no control character other than those allowed. */
static inline bool is_printable(const char *text, const char *allowed)
{
    char *copy = xstrdup(text);
    size_t at = 0;

    text_make_printable(copy);
    while (text[at] != '\0' && (text[at] == copy[at] || strchr(allowed, text[at]) != NULL))
        at++;
    free(copy);
    return text[at] == '\0';
}

static char scratch[] = "/dev/shm/warpgauge-fuzz-XXXXXX";

static inline void remove_scratch(void)
{
    rmdir(scratch);
}

/* A folder in memory, which the target must leave empty. */
static inline const char *scratch_folder(void)
{
    static bool made;

    if (!made)
        REQUIRE(mkdtemp(scratch) != NULL && atexit(remove_scratch) == 0);
    made = true;
    return scratch;
}

static inline void write_file(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "w");

    REQUIRE(file != NULL && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

/* Collects standard output and standard error. REQUIRE cannot be heard until it ends. */
struct listener {
    FILE *out, *err;
    char *text;
    size_t length;
};

static inline void listen_begin(struct listener *listener)
{
    *listener = (struct listener){.out = stdout, .err = stderr};
    stdout = stderr = open_memstream(&listener->text, &listener->length);
}

/* A refusal must have been explained, and nothing printed may upset a terminal. */
static inline void listen_end(struct listener *listener, bool accepted)
{
    fclose(stdout);
    stdout = listener->out;
    stderr = listener->err;
    REQUIRE(accepted || listener->length > 0);
    REQUIRE(is_printable(listener->text, "\n"));
    free(listener->text);
}
