#include "base/text.h"
#include "unit.h"

#include <stdlib.h>
#include <string.h>

static void only_well_formed_utf8_has_a_length(void **state)
{
    /* A stray continuation, cut short, overlong twice, a surrogate, past the last code point. */
    static const char *const broken[] = {
        "\x80", "\xe2\x82", "\xc0\xaf", "\xe0\x80\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xff"};

    assert_int_equal(text_utf8_length("a"), 1);
    assert_int_equal(text_utf8_length("é"), 2);
    assert_int_equal(text_utf8_length("€"), 3);
    assert_int_equal(text_utf8_length("\xf4\x8f\xbf\xbf"), 4);
    for (size_t i = 0; i < ARRAY_LEN(broken); i++)
        assert_int_equal(text_utf8_length(broken[i]), 0);
}

static void control_characters_and_broken_bytes_become_question_marks(void **state)
{
    char text[] = "a\x1b[m\n€\x7f-\xc2\x9b-\xe2\x82";

    text_make_printable(text);
    assert_string_equal(text, "a?[m?€?-?"
                              "?-?"
                              "?");
}

static void quoted_text_is_json(void **state)
{
    struct buffer out = {0};

    text_append_quoted(&out, "\"é\\\n\xc2\x85\xff");
    text_append_quoted(&out, "");
    assert_string_equal(out.data, "\"\\\"é\\\\\\u000a\\u0085\\ufffd\"\"\"");
    buffer_free(&out);
}

static void distance_ignores_case_and_what_is_past_the_limit(void **state)
{
    char long_text[1000] = {0};

    memset(long_text, 'x', sizeof(long_text) - 1);
    assert_int_equal(text_distance("kitten", "SITTING"), 3);
    assert_int_equal(text_distance("", "abc"), 3);
    assert_int_equal(text_distance("gpu_util", "GPU_UTIL"), 0);
    assert_int_equal(text_distance(long_text, "x"), 254);
    assert_int_equal(text_distance("", long_text), 255);
}

static void a_copy_is_cut_to_fit(void **state)
{
    char small[4];

    TEXT_COPY(small, "abcdef");
    assert_string_equal(small, "abc");
}

static void an_integer_must_be_whole_and_in_range(void **state)
{
    static const char *const bad[] = {"", "-6", "11", "1x", "1.0", "0x1"};
    int64_t value = 0;

    assert_true(parse_integer("-5", -5, 10, &value));
    for (size_t i = 0; i < ARRAY_LEN(bad); i++)
        assert_false(parse_integer(bad[i], -5, 10, &value));
    assert_false(parse_integer("9223372036854775808", 0, INT64_MAX, &value));
    assert_int_equal(value, -5);
}

static size_t distance_by_table(const char *a, const char *b)
{
    int64_t row[256] = {0};

    for (size_t j = 0; j <= strlen(b); j++)
        row[j] = (int64_t)j;
    for (; *a != '\0'; a++) {
        int64_t diagonal = row[0]++;
        for (size_t j = 1; b[j - 1] != '\0'; j++) {
            int64_t replace = diagonal + (*a != b[j - 1]);
            diagonal = row[j];
            row[j] = min_i64(replace, min_i64(row[j], row[j - 1]) + 1);
        }
    }
    return (size_t)row[strlen(b)];
}

static void distance_is_that_of_the_plain_table_at_every_length(void **state)
{
    unsigned seed = 1;

    for (int round = 0; round < 1024; round++) {
        char a[256] = "", b[256] = "";
        for (int i = 0; i < round % 256; i++)
            a[i] = (char)('a' + rand_r(&seed) % 3);
        for (int i = rand_r(&seed) % 256; i-- > 0;)
            b[i] = (char)('a' + rand_r(&seed) % 3);
        assert_int_equal(text_distance(a, b), distance_by_table(a, b));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_well_formed_utf8_has_a_length),
        cmocka_unit_test(control_characters_and_broken_bytes_become_question_marks),
        cmocka_unit_test(quoted_text_is_json),
        cmocka_unit_test(distance_is_that_of_the_plain_table_at_every_length),
        cmocka_unit_test(distance_ignores_case_and_what_is_past_the_limit),
        cmocka_unit_test(a_copy_is_cut_to_fit),
        cmocka_unit_test(an_integer_must_be_whole_and_in_range),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
