#include "http/body.h"

#include <event2/buffer.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#include <zlib.h>

/* Rows repeat within a few KiB, so 48 KiB of zlib state serves where the default takes 256. */
enum {
    WINDOW_BITS = 13,
    MEMORY_LEVEL = 5,
    GZIP_WRAPPER = 16
};

/* For less, a copy in a file costs more than sendfile saves. */
enum {
    FILE_MIN_BYTES = 32768,
    FILE_MIN_SENDS = 16
};

struct http_body {
    size_t references;
    struct buffer text;
    struct buffer gzipped; /* empty until first asked for */
    struct buffer head;    /* of the latest plain sends. Its date changes every second */
    size_t plain_sends;    /* with that head */
    int file;              /* holds that head and the text, or -1 */
};

struct http_body *http_body_new(struct buffer *text)
{
    struct http_body *body = xcalloc(1, sizeof(*body));

    body->references = 1;
    body->file = -1;
    body->text = *text;
    *text = (struct buffer){0};
    return body;
}

struct http_body *http_body_of(const char *text)
{
    struct buffer copy = {0};

    buffer_add(&copy, text);
    return http_body_new(&copy);
}

const char *http_body_text(const struct http_body *body)
{
    return body->text.data != NULL ? body->text.data : "";
}

struct http_body *http_body_retain(struct http_body *body)
{
    body->references++;
    return body;
}

static void drop_file(struct http_body *body)
{
    if (body->file >= 0)
        close(body->file);
    body->file = -1;
}

void http_body_release(struct http_body *body)
{
    if (body == NULL || --body->references > 0)
        return;
    buffer_free(&body->text);
    buffer_free(&body->gzipped);
    buffer_free(&body->head);
    drop_file(body);
    free(body);
}

/* Leaves *out empty on failure. */
static void gzip(const struct buffer *text, struct buffer *out)
{
    z_stream stream = {.next_in = (Bytef *)text->data, .avail_in = (uInt)text->length};
    int result = Z_OK;

    if (text->length > UINT_MAX ||
        deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, WINDOW_BITS + GZIP_WRAPPER, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return;
    while (result == Z_OK) {
        Bytef chunk[4096];
        stream.next_out = chunk;
        stream.avail_out = sizeof(chunk);
        result = deflate(&stream, Z_FINISH);
        buffer_append(out, chunk, sizeof(chunk) - stream.avail_out);
    }
    deflateEnd(&stream);
    if (result != Z_STREAM_END)
        buffer_clear(out);
}

static void on_sent(const void *bytes, size_t length, void *body)
{
    (void)bytes;
    (void)length;
    http_body_release(body);
}

struct iovec http_body_content(struct http_body *body, bool *gzipped)
{
    if (body == NULL || body->text.length == 0) {
        *gzipped = false;
        return (struct iovec){0};
    }
    if (*gzipped && body->gzipped.length == 0)
        gzip(&body->text, &body->gzipped);
    *gzipped = *gzipped && body->gzipped.length > 0;
    const struct buffer *bytes = *gzipped ? &body->gzipped : &body->text;
    return (struct iovec){bytes->data, bytes->length};
}

static int copy_to_file(const struct buffer *head, const struct buffer *text)
{
    const struct iovec parts[] = {{head->data, head->length}, {text->data, text->length}};
    size_t length = head->length + text->length;
    struct rlimit size;

    /* Writing past this limit would end the process. */
    if (getrlimit(RLIMIT_FSIZE, &size) != 0 || size.rlim_cur < length)
        return -1;
    int file = memfd_create("page", MFD_CLOEXEC);
    if (file < 0 || writev(file, parts, ARRAY_LEN(parts)) == (ssize_t)length)
        return file;
    close(file);
    return -1;
}

int http_body_file(struct http_body *body, const struct buffer *head, struct iovec content)
{
    if (content.iov_len < FILE_MIN_BYTES || content.iov_base != body->text.data)
        return -1;
    /* The old file is not written again, since sockets may still be sending its pages. */
    if (body->head.data == NULL || strcmp(body->head.data, head->data) != 0) {
        drop_file(body);
        buffer_clear(&body->head);
        buffer_add(&body->head, head->data);
        body->plain_sends = 0;
    }
    if (++body->plain_sends == FILE_MIN_SENDS)
        body->file = copy_to_file(head, &body->text);
    return body->file;
}

void http_body_attach(struct http_body *body, struct iovec content, struct evbuffer *out)
{
    if (content.iov_len == 0)
        return;
    if (evbuffer_add_reference(out, content.iov_base, content.iov_len, on_sent, body) != 0)
        abort(); /* out of memory; an empty page would pass for a true one */
    http_body_retain(body);
}

/* `parameters` is what follows a coding's name, such as " ; q=0.5, br". */
static bool has_weight(const char *parameters)
{
    parameters += strspn(parameters, " \t;");
    return strncasecmp(parameters, "q=", 2) != 0 || strtod(parameters + 2, NULL) > 0;
}

bool http_accepts_gzip(const char *accept_encoding)
{
    bool any = false;

    for (const char *item = accept_encoding; item != NULL; item = strchr(item, ',')) {
        item += strspn(item, ", \t");
        size_t length = strcspn(item, ",; \t");
        if (length == 4 && strncasecmp(item, "gzip", length) == 0)
            return has_weight(item + length);
        if (length == 1 && item[0] == '*')
            any = has_weight(item + length);
    }
    return any;
}
