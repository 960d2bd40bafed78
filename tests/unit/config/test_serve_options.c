#include "base/clock.h"
#include "config/serve_options.h"
#include "config/serve_options_ignored.h"
#include "printed.h"

#include <sys/utsname.h>

static struct serve_options got;

static enum parse_outcome parse(char **words)
{
    buffer_free(&got.warnings);
    start_capture();
    enum parse_outcome outcome = serve_options_parse(count_words(words), words, &got);
    stop_capture();
    return outcome;
}

#define assert_runs(...) assert_int_equal(parse(WORDS(__VA_ARGS__)), PARSE_RUN)

static void assert_fails(char **words, const char *cause)
{
    assert_int_equal(parse(words), PARSE_FAILED);
    assert_has(printed, cause);
}

static void defaults_match_dcgm_exporter(void **state)
{
    assert_runs(NULL);
    assert_null(got.collectors);
    assert_string_equal(got.address, ":9400");
    assert_string_equal(got.hostname_label, "Hostname");
    assert_string_equal(got.kmsg, "/dev/kmsg");
    assert_int_equal(got.interval_ns, 30 * SECOND);
    assert_int_equal(got.xid_window_ns, 300 * SECOND);
    assert_int_equal(got.devices.kind, 'f');
    assert_int_equal(got.profiling_source, PROFILING_AUTO);
    assert_int_equal(got.pm_memory_bytes, 192 * MIB);
    assert_int_equal(got.driver_timeout_ns, 3 * SECOND);
    assert_int_equal(got.warnings.length, 0);
}

static void flags_and_variables_reach_the_options(void **state)
{
    setenv("DCGM_EXPORTER_INTERVAL", "10", 1);
    setenv("WARPGAUGE_PROFILING_SOURCE", "pm", 1);
    assert_runs("-f", "a.csv", "-d", "g:1", "-rbmn", "-o", "-n", "-x=7", "--log-format=json",
                "--pm-trigger=sysclk", "--pm-memory=8");
    assert_string_equal(got.collectors, "a.csv");
    assert_int_equal(got.interval_ns, 10 * MS);
    assert_int_equal(got.xid_window_ns, 7 * MS);
    assert_int_equal(got.profiling_source, PROFILING_PM);
    assert_int_equal(got.pm_memory_bytes, 8 * MIB);
    assert_false(selector_has_gpu(&got.devices, 0));
    assert_true(got.replace_blanks && got.old_namespace && got.no_hostname);
    assert_true(got.log_json && got.pm_sysclk);
}

static void a_simulation_reads_no_kernel_log_unless_told(void **state)
{
    assert_runs("--simulate=demo");
    assert_string_equal(got.kmsg, "none");
    assert_runs("--simulate=demo", "--kmsg=log");
    assert_string_equal(got.kmsg, "log");
}

static void the_host_is_the_node_then_the_kernel_and_never_the_remote(void **state)
{
    struct utsname kernel;

    uname(&kernel);
    assert_runs(NULL);
    assert_string_equal(got.hostname, kernel.nodename);
    setenv("NODE_NAME", "node7", 1);
    assert_runs("-r", "engine:5555", "-k");
    assert_string_equal(got.hostname, "node7");
    assert_runs("-r", "engine:5555");
    assert_string_equal(got.hostname, "node7");
    assert_runs("-r", "[::1]:5555");
    assert_string_equal(got.hostname, "node7");
}

static void an_ignored_flag_warns_once_if_it_asks_for_something(void **state)
{
    setenv("DCGM_EXPORTER_USE_FAKE_GPUS", "true", 1);
    assert_runs("--fake-gpus", "--fake-gpus", "-m", "none", "--enable-pprof=false",
                "--web-config-file=");
    assert_has(got.warnings.data, "use --simulate");
    assert_string_equal(strchr(got.warnings.data, '\n'), "\n");
}

static void mistakes_stop_the_start(void **state)
{
    assert_fails(WORDS("-c", "9"), "from 10 to");
    assert_fails(WORDS("-d", "f:0"), "--devices: f takes no ids");
    assert_fails(WORDS("--hostname-label=gpu"), "another label");
    assert_fails(WORDS("--hostname-label=DCGM_FI_DRIVER_VERSION"), "kept for fields");
    assert_fails(WORDS("--hostname-label=__name__"), "reserves");
    assert_fails(WORDS("--hostname-label=a\"b"), "letters, digits");
    assert_fails(WORDS("--hostname-label="), "letters, digits");
}

static void prints_the_version(void **state)
{
    assert_int_equal(parse(WORDS("-v")), PARSE_DONE);
    assert_string_equal(printed, "warpgauge " WARPGAUGE_VERSION "\n");
}

static void the_manual_has_every_flag_and_variable(void **state)
{
    struct flag rows[IGNORED_FLAG_COUNT];
    struct buffer manual = {0};
    char *rest = NULL;

    assert_int_equal(buffer_read_file(&manual, SOURCE_DIR "/docs/reference/flags.md", MIB), 0);
    assert_int_equal(parse(WORDS("--help")), PARSE_DONE);
    assert_has(printed, "Example:");
    for (char *word = strtok_r(printed, " \n,.;[]()", &rest); word != NULL;
         word = strtok_r(NULL, " \n,.;[]()", &rest))
        if (word[0] == '$' || strncmp(word, "--", 2) == 0)
            assert_has(manual.data, word + 1);
    ignored_flags_describe(rows);
    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        assert_has(manual.data, rows[i].name);
        assert_has(manual.data, rows[i].variable);
    }
    buffer_free(&manual);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PARSER_TEST(defaults_match_dcgm_exporter),
        PARSER_TEST(flags_and_variables_reach_the_options),
        PARSER_TEST(a_simulation_reads_no_kernel_log_unless_told),
        PARSER_TEST(the_host_is_the_node_then_the_kernel_and_never_the_remote),
        PARSER_TEST(an_ignored_flag_warns_once_if_it_asks_for_something),
        PARSER_TEST(mistakes_stop_the_start),
        PARSER_TEST(prints_the_version),
        PARSER_TEST(the_manual_has_every_flag_and_variable),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
