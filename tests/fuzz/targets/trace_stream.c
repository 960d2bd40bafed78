/*
 * What a traced process sends to `warpgauge profile`. Whatever it is, the capture must be readable
 * afterwards. The first byte gives the size of the pieces in which the rest arrives.
 */
#include "surroundings.h"
#include "tools/capture/events.h"
#include "tools/profile/stream.h"

static const struct traced_gpu *use_gpu(void *context, const char *uuid)
{
    REQUIRE(is_printable(uuid, ""));
    return uuid[0] == 'G' ? context : NULL;
}

static void free_counters(void *context)
{
    (void)context;
}

static void read_back(const char *path)
{
    struct capture_reader *reader;
    struct capture_event event;
    struct reason why;

    REQUIRE(capture_open(path, &reader, &why) == STATUS_OK);

    struct event_reader *events = events_open(reader, EVENTS_OF_ALL_GPUS);
    for (int64_t last_ns = 0; events_next(events, &event, &why); last_ns = event.start_ns)
        REQUIRE(event.start_ns >= last_ns && event.end_ns >= event.start_ns);
    REQUIRE(why.status == STATUS_OK);
    events_close(events);
    capture_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct capture_header header = {.source = SAMPLES_NONE, .period_ns = 1};
    struct recording_target target = {.origin_ns = clock_now_ns(), .started_ns = 1000};
    struct traced_gpu gpu = {.exact.count = 2};
    struct stream_host host = {
        .target = &target, .use_gpu = use_gpu, .free_counters = free_counters, .context = &gpu};
    struct buffer answers = {0};
    struct reason why;
    char path[64];

    snprintf(path, sizeof(path), "%s/capture", scratch_folder());
    REQUIRE(capture_create(path, false, &header, &target.writer, &why) == STATUS_OK);
    capture_add_gpu(target.writer, &header);

    struct trace_stream *stream = trace_stream_new(&host, 1);
    for (size_t at = 1, piece; at < size; at += piece) {
        piece = (size_t)min_i64(1 + data[0], (int64_t)(size - at));
        if (!trace_stream_feed(stream, data + at, piece, &answers))
            break;
    }
    trace_stream_end(stream, true);
    REQUIRE(capture_finish(target.writer, &(struct capture_ending){0}, &why) == STATUS_OK);
    read_back(path);
    buffer_free(&answers);
    unlink(path);
    return 0;
}
