#include "base/clock.h"
#include "daemon/required_sources.h"
#include "unit.h"

#include <event2/event.h>
#include <string.h>

/* The loop ends when the sources are usable, or when the patience does. */
static void run(const struct serve_options *options, struct buffer *error)
{
    struct event_base *loop = event_base_new();
    struct required_sources *sources = required_sources_new(loop, options, 60 * MS, error);

    event_base_dispatch(loop);
    assert_int_equal(event_base_got_break(loop), error->length > 0);
    required_sources_free(sources);
    event_base_free(loop);
}

static void only_a_required_source_that_stays_unusable_stops_the_exporter(void **state)
{
    struct serve_options options = {
        .required = {.jobs = true},
        .job_directory = SOURCE_DIR,
        .container_socket = SOURCE_DIR "/absent.sock",
        .cluster = {.kubelet_socket = SOURCE_DIR "/absent.sock", .account_dir = SOURCE_DIR}};
    struct buffer error = {0};

    run(&options, &error);
    assert_int_equal(error.length, 0);
    options.required.containers = true;
    run(&options, &error);
    assert_non_null(
        strstr(error.data, "enrichment.container is true, but " SOURCE_DIR "/absent.sock"));
    assert_null(strstr(error.data, "hpc_jobs"));
    assert_null(strstr(error.data, "enrichment.kubernetes"));
    buffer_free(&error);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_required_source_that_stays_unusable_stops_the_exporter),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
