#include "tools/report/page/numbers.h"

#include "base/util.h"

#include <endian.h>
#include <openssl/evp.h>
#include <string.h>
#include <zlib.h>

enum {
    HELD_NUMBERS = 4096,
    PACKED_BYTES = 3 * 4096, /* base64 pads no piece whose size is a multiple of 3 */
};

struct number_writer {
    FILE *to;
    z_stream stream;
    size_t count;
    uint64_t held[HELD_NUMBERS];
    unsigned char packed[PACKED_BYTES];
};

static void *allocate(void *context, unsigned count, unsigned size)
{
    (void)context;
    return xcalloc(count, size);
}

struct number_writer *numbers_begin(FILE *to)
{
    struct number_writer *writer = xcalloc(1, sizeof(*writer));

    writer->to = to;
    writer->stream.zalloc = allocate;
    deflateInit(&writer->stream, Z_BEST_SPEED);
    writer->stream.next_out = writer->packed;
    writer->stream.avail_out = PACKED_BYTES;
    fputc('"', to);
    return writer;
}

static void pack(struct number_writer *writer, int flush)
{
    unsigned char text[PACKED_BYTES / 3 * 4 + 1];
    z_stream *stream = &writer->stream;
    int result = Z_OK;

    stream->next_in = (unsigned char *)writer->held;
    stream->avail_in = (unsigned)(writer->count * sizeof(*writer->held));
    writer->count = 0;
    while (result == Z_OK && (stream->avail_in > 0 || flush == Z_FINISH)) {
        result = deflate(stream, flush);
        if (stream->avail_out > 0 && result != Z_STREAM_END)
            continue;
        EVP_EncodeBlock(text, writer->packed, (int)(PACKED_BYTES - stream->avail_out));
        fputs((const char *)text, writer->to);
        stream->next_out = writer->packed;
        stream->avail_out = PACKED_BYTES;
    }
}

void numbers_add(struct number_writer *writer, double number)
{
    uint64_t bits;

    memcpy(&bits, &number, sizeof(bits));
    writer->held[writer->count++] = htole64(bits);
    if (writer->count == HELD_NUMBERS)
        pack(writer, Z_NO_FLUSH);
}

void numbers_end(struct number_writer *writer)
{
    pack(writer, Z_FINISH);
    fputc('"', writer->to);
    deflateEnd(&writer->stream);
    free(writer);
}
