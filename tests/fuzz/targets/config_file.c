/* The exporter's configuration file, up to its fields' intervals. It opens no file that it names.
 */
#include "base/clock.h"
#include "config/counters_builtin.h"
#include "config/serve_options.h"
#include "surroundings.h"

static void check_fields(const struct serve_options *options)
{
    struct buffer messages = {0};
    struct counters *counters =
        options->listed_fields.count > 0
            ? counters_of_records(options->listed_fields.items, options->listed_fields.count,
                                  "file", &messages)
            : counters_builtin("default-counters.csv", options->release);

    REQUIRE(counters != NULL || messages.length > 0);
    if (counters != NULL &&
        field_overrides_apply(&options->overrides, counters, &counters->warnings, &messages)) {
        REQUIRE(counters->count > 0);
        for (const struct counter *row = counters->rows; row < counters->rows + counters->count;
             row++)
            REQUIRE(text_is_utf8(row->help) &&
                    (row->interval_ns == 0 ||
                     (row->interval_ns >= 10 * MS && row->interval_ns % MS == 0)));
    }
    REQUIRE(messages.length == 0 || is_printable(messages.data, "\n"));
    counters_free(counters);
    buffer_free(&messages);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[100], kubelet[100], **real_environment = environ;
    char *words[] = {"serve", "--config-file", path, "--pod-resources-kubelet-socket", kubelet,
                     NULL};
    struct serve_options options;
    struct listener listener;
    setting_list settings = {0};

    snprintf(path, sizeof(path), "%s/config.yaml", scratch_folder());
    snprintf(kubelet, sizeof(kubelet), "%s/%s", scratch_folder(), size % 2 == 0 ? "absent" : ".");
    write_file(path, data, size);
    listen_begin(&listener);
    environ = (char *[]){NULL};
    bool runs = serve_options_list(ARRAY_LEN(words) - 1, words, &options, &settings) == PARSE_RUN;
    environ = real_environment;
    listen_end(&listener, runs);
    unlink(path);
    REQUIRE(!options.is_wrong_usage);
    if (runs) {
        REQUIRE(options.signs.schema != SCHEMA_NONE && options.interval_ns >= 10 * MS);
        REQUIRE(!(options.kubernetes && options.container_labels));
        REQUIRE(!options.cluster.pod_labels || options.cluster.allowed != NULL);
        REQUIRE(!options.required.jobs || options.job_directory != NULL);
        REQUIRE(options.warnings.length == 0 || is_printable(options.warnings.data, "\n"));
        check_fields(&options);
    }
    serve_options_free(&options);
    return 0;
}
