#include "base/clock.h"
#include "config/flags.h"
#include "printed.h"

static struct values {
    bool quiet;
    const char *file;
    int64_t count, wait_ns, colour;
    struct buffer tags;
} got;

static const struct flag flags[] = {
    {"quiet", "q", "QUIET", FLAG_BOOL, &got.quiet, NULL, "Say less."},
    {"file", "f", "FILE", FLAG_TEXT, &got.file, "PATH", "What to read."},
    {"count", NULL, "COUNT", FLAG_INTEGER, &got.count, "N", "How many.", -1, 9},
    {"wait", NULL, NULL, FLAG_DURATION, &got.wait_ns, "DURATION", "How long.", SECOND},
    {"colour", NULL, NULL, FLAG_CHOICE, &got.colour, "red|green", "Which."},
    {"tag", NULL, NULL, FLAG_LIST, &got.tags, "A,B", "Marks."},
    {"hidden", NULL, NULL, FLAG_TEXT},
};

static struct command_line line = {"program [flags]", "Does it.", "program -q", flags,
                                   ARRAY_LEN(flags),  2};

static enum parse_outcome parse(char **words)
{
    buffer_free(&got.tags);
    got = (struct values){.count = 5};
    start_capture();
    enum parse_outcome outcome = flags_parse(&line, count_words(words), words);
    stop_capture();
    return outcome;
}

#define assert_runs(...) assert_int_equal(parse(WORDS(__VA_ARGS__)), PARSE_RUN)

static void assert_fails(char **words, const char *cause)
{
    assert_int_equal(parse(words), PARSE_FAILED);
    assert_has(printed, cause);
}

static void every_spelling_sets_the_value(void **state)
{
    char **spellings[] = {WORDS("-f", "a=b"), WORDS("-f=a=b"), WORDS("--f", "a=b"),
                          WORDS("-file", "a=b"), WORDS("--file=x", "--file=a=b")};

    for (size_t i = 0; i < ARRAY_LEN(spellings); i++) {
        assert_int_equal(parse(spellings[i]), PARSE_RUN);
        assert_string_equal(got.file, "a=b");
        assert_int_equal(got.count, 5);
    }
}

static void every_kind_is_stored(void **state)
{
    assert_runs("--count", "-1", "--wait=1m30s", "--colour=green", "--tag=a,b", "--tag=c",
                "--hidden=x");
    assert_true(got.count == -1 && got.wait_ns == 90 * SECOND && got.colour == 1);
    assert_string_equal(got.tags.data, "a,b,c");
}

static void a_boolean_takes_a_value_only_after_equals(void **state)
{
    assert_runs("-q", "false");
    assert_true(got.quiet);
    assert_string_equal(line.operands[0], "false");
    assert_runs("-q", "-q=F");
    assert_false(got.quiet);
    assert_fails(WORDS("-q=yes"), "--quiet takes true or false, not \"yes\"");
}

static void a_flag_beats_its_variable(void **state)
{
    setenv("QUIET", "True", 1);
    setenv("FILE", "", 1);
    setenv("COUNT", "many", 1);
    assert_runs("--count=2");
    assert_true(got.quiet && got.file == NULL && got.count == 2);
    assert_fails(WORDS("-q"), "$COUNT takes a whole number from -1 to 9, not \"many\"");
}

static void two_dashes_end_the_flags(void **state)
{
    line.takes_command = true;
    assert_runs("a", "-q", "-", "--", "sleep", "--help");
    assert_int_equal(line.operand_count, 2);
    assert_int_equal(count_words(line.command), 2);
    assert_string_equal(line.command[0], "sleep");
    assert_fails(WORDS("--"), "needs a command");
    line.takes_command = false;
    assert_runs("--", "-q");
    assert_null(line.command);
    assert_string_equal(line.operands[0], "-q");
}

static void mistakes_are_named(void **state)
{
    assert_fails(WORDS("--cuont=3"), "program: unknown flag --cuont; did you mean --count?\n");
    assert_fails(WORDS("--zzzzzz\033"), "unknown flag --zzzzzz?\n");
    assert_fails(WORDS("-f"), "--file needs a value");
    assert_fails(WORDS("--count=10"), "from -1 to 9");
    assert_fails(WORDS("--wait=999ms"), "at least 1s");
    assert_fails(WORDS("--colour=gree"), "one of red|green");
    assert_fails(WORDS("a", "b", "c"), "unexpected argument \"c\"");
}

static void help_shows_flags_and_an_example(void **state)
{
    assert_int_equal(parse(WORDS("-h")), PARSE_DONE);
    assert_has(printed, "Usage: program [flags]\n\nDoes it.\n");
    assert_has(printed, "-f, --file PATH  [$FILE]\n      What to read.\n");
    assert_has(printed, "Example:\n  program -q\n");
    assert_null(strstr(printed, "hidden"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PARSER_TEST(every_spelling_sets_the_value),
        PARSER_TEST(every_kind_is_stored),
        PARSER_TEST(a_boolean_takes_a_value_only_after_equals),
        PARSER_TEST(a_flag_beats_its_variable),
        PARSER_TEST(two_dashes_end_the_flags),
        PARSER_TEST(mistakes_are_named),
        PARSER_TEST(help_shows_flags_and_an_example),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
