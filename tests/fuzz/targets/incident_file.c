/* An incident's file, up to its text and its page. The input is its two lines, which are packed
 * here. */
#include "services/incidents/stories.h"
#include "surroundings.h"
#include "tools/recorded/story_output.h"

#include <zlib.h>

static void pack(const uint8_t *data, size_t size, struct buffer *out)
{
    unsigned char *packed = xcalloc(2 * size + 64, 1);
    z_stream stream = {.next_in = (unsigned char *)data,
                       .avail_in = (unsigned)size,
                       .next_out = packed,
                       .avail_out = (unsigned)(2 * size + 64)};

    REQUIRE(deflateInit2(&stream, 0, Z_DEFLATED, 16 + 9, 1, Z_DEFAULT_STRATEGY) == Z_OK);
    REQUIRE(deflate(&stream, Z_FINISH) == Z_STREAM_END);
    buffer_append(out, packed, stream.total_out);
    deflateEnd(&stream);
    free(packed);
}

static void show(const char *bytes, size_t length)
{
    bool is_later;
    struct story *story = story_read(bytes, length, &is_later);
    struct listener listener;
    struct arena arena = {0};

    if (story == NULL)
        return;
    REQUIRE(strchr(story->doc.id, '/') == NULL);
    struct doc_incidents one = story_describe(&arena, story);
    REQUIRE(one.incident->summary.count > 0);
    listen_begin(&listener);
    story_print(one.incident);
    stories_print(&(struct doc_incidents){.incidents = {one.incident, 1}});
    listen_end(&listener, true);

    char *page = NULL;
    size_t page_length, ends = 0;
    FILE *to = open_memstream(&page, &page_length);
    story_write_html(one.incident, to);
    fclose(to);
    for (const char *at = page; (at = strcasestr(at, "</script")) != NULL; at++)
        ends++;
    REQUIRE(ends == 2);
    free(page);
    arena_free(&arena);
    story_free(story);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *newline = memchr(data, '\n', size);
    size_t first = newline != NULL ? (size_t)(newline - data) : size;
    struct buffer file = {0};

    show((const char *)data, size);
    pack(data, first, &file);
    pack(data + first, size - first, &file);
    show(file.data, file.length);
    buffer_free(&file);
    return 0;
}
