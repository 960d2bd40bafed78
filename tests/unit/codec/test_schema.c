#include "codec/documents.h"
#include "codec/schema.h"
#include "unit.h"

#include "base/reason.h"

#include <math.h>

struct inner {
    unsigned count;
};

struct sample {
    int offset;
    uint16_t small;
    bool flag;
    struct optional_real level;
    const char *text, *exact;
    char code[4];
    enum status status;
    struct inner *inner;
    ARRAY_OF(struct inner) list;
    scalar_array mixed;
};

/* clang-format off */
static const struct schema inner_schema = SCHEMA({VALUE(struct inner, count)});
static const struct schema sample_schema = SCHEMA(
    {VALUE(struct sample, offset), .min = -5, .max = 5},
    {VALUE(struct sample, small), .omit = true},
    {VALUE(struct sample, flag), .omit = true},
    {VALUE(struct sample, level)},
    {VALUE(struct sample, text)},
    {VALUE(struct sample, exact), .verbatim = true},
    {VALUE(struct sample, code), .omit = true},
    {ENUM(struct sample, status, status_names), .omit = true},
    {POINTER(struct sample, inner, inner_schema), .omit = true},
    {OBJECTS(struct sample, list, inner_schema), .most = 2},
    {VALUES(struct sample, mixed), .omit = true});
/* clang-format on */

/* What reading the text and writing it again gives, or else the error. */
static void expect(const char *text, const char *expected)
{
    struct arena arena = {0};
    struct buffer out = {0};
    struct sample sample = {0};

    if (codec_read(&sample_schema, text, strlen(text), &arena, &sample, &out))
        codec_write(&sample_schema, &sample, &out);
    assert_string_equal(out.data, expected);
    buffer_free(&out);
    arena_free(&arena);
}

static void every_kind_of_value_comes_back_as_it_was(void **state)
{
    static const char text[] =
        "{\"offset\":-5,\"small\":65535,\"flag\":true,\"level\":0.0,\"text\":\"\xc3\xa9\","
        "\"exact\":\"a\\nb\",\"code\":\"abc\",\"status\":\"pending\",\"inner\":{\"count\":0},"
        "\"list\":[{\"count\":1},{\"count\":4294967295}],\"mixed\":[1,1.5,\"x\",null]}";

    expect(text, text);
}

static void absence_is_never_read_as_zero(void **state)
{
    expect("{\"offset\":0,\"later\":[1]}",
           "{\"offset\":0,\"level\":null,\"text\":null,\"exact\":\"\",\"list\":[]}");
    expect("{}", "\"offset\" must be a whole number from -5 to 5");
    expect("{\"offset\":0,\"inner\":{\"count\":null}}", "\"inner.count\" must be a whole number");
}

static void a_later_releases_status_is_not_taken_for_ok(void **state)
{
    expect("{\"offset\":0,\"status\":\"melted\"}",
           "{\"offset\":0,\"level\":null,\"text\":null,\"exact\":\"\",\"status\":\"error\","
           "\"list\":[]}");
}

static void what_does_not_fit_is_refused_and_named(void **state)
{
    expect("{\"offset\":6}", "\"offset\" must be a whole number from -5 to 5");
    expect("{\"offset\":0,\"small\":65536}", "\"small\" must be a whole number");
    expect("{\"offset\":0,\"list\":[{\"count\":-1}]}", "\"list.count\" must be a whole number");
    expect("{\"offset\":0,\"list\":[{},{},{}]}", "\"list\" must be an array of up to 2 objects");
    expect("{\"offset\":0,\"code\":\"abcd\"}", "\"code\" must be a string of up to 3 bytes");
    expect("{\"offset\":0,\"level\":\"1\"}", "\"level\" must be a number");
    expect("[]", "it is not a JSON object");
}

static void outside_text_and_impossible_numbers_still_make_json(void **state)
{
    struct sample sample = {
        .level = {true, NAN}, .text = "a\033\xff", .exact = "\xff", .status = STATUS_COUNT};
    struct buffer out = {0};

    codec_write(&sample_schema, &sample, &out);
    assert_string_equal(
        out.data, "{\"offset\":0,\"level\":null,\"text\":\"a??\",\"exact\":null,\"list\":[]}");
    buffer_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_value_comes_back_as_it_was),
        cmocka_unit_test(absence_is_never_read_as_zero),
        cmocka_unit_test(a_later_releases_status_is_not_taken_for_ok),
        cmocka_unit_test(what_does_not_fit_is_refused_and_named),
        cmocka_unit_test(outside_text_and_impossible_numbers_still_make_json),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
