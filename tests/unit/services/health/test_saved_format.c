/* health-v1.json was written by an earlier version. */
#include "services/health/saved.h"
#include "unit.h"

#include <jansson.h>
#include <string.h>

/* A zero may be left out, since that is how its absence is read. */
/* NOLINTNEXTLINE(misc-no-recursion): the committed file bounds it */
static void assert_keeps(const json_t *written, json_t *original, const char *key)
{
    json_t *value;
    size_t i;

    if (json_is_object(original)) {
        json_object_foreach(original, key, value)
            assert_keeps(json_object_get(written, key), value, key);
    } else if (json_is_array(original)) {
        assert_int_equal(json_array_size(written), json_array_size(original));
        json_array_foreach(original, i, value)
            assert_keeps(json_array_get(written, i), value, key);
    } else if (written == NULL ? !json_is_integer(original) || json_integer_value(original) != 0
                               : !json_equal(written, original)) {
        fail_msg("%s has changed", key);
    }
}

static void every_value_of_an_earlier_file_is_kept(void **state)
{
    json_t *file = json_load_file(SOURCE_DIR "/tests/e2e/data/health-v1.json", 0, NULL);
    char *original = json_dumps(json_object_get(file, "state"), 0);
    struct saved_state saved = {0};
    struct buffer error = {0}, text = {0};

    assert_non_null(original);
    assert_true(
        codec_read(&saved_state_schema, original, strlen(original), &saved.arena, &saved, &error));
    codec_write(&saved_state_schema, &saved, &text);
    json_t *written = json_loads(text.data, 0, NULL);
    assert_keeps(written, json_object_get(file, "state"), "state");
    json_decref(written);
    json_decref(file);
    buffer_free(&text);
    arena_free(&saved.arena);
    free(original);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_value_of_an_earlier_file_is_kept)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
