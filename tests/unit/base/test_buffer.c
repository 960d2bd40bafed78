#include "base/buffer.h"
#include "unit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void formatted_text_of_any_length_is_kept_whole(void **state)
{
    for (int width = 1; width < 300; width++) {
        struct buffer buffer = {0};
        buffer_add(&buffer, "<");
        buffer_printf(&buffer, "%*s", width, ">");
        assert_int_equal(buffer.length, width + 1);
        assert_int_equal(buffer.data[0], '<');
        assert_string_equal(buffer.data + width, ">");
        buffer_free(&buffer);
    }
}

static void a_cleared_buffer_is_an_empty_string(void **state)
{
    struct buffer buffer = {0};

    buffer_clear(&buffer);
    assert_string_equal(buffer.data, "");
    buffer_append(&buffer, "a\0b", 3);
    assert_memory_equal(buffer.data, "a\0b", 4);
    buffer_clear(&buffer);
    assert_string_equal(buffer.data, "");
    buffer_free(&buffer);
    assert_null(buffer.data);
}

static void a_file_is_appended_up_to_its_limit(void **state)
{
    char path[] = "/tmp/warpgauge-buffer-XXXXXX";
    char content[10000];
    struct buffer buffer = {0};
    int fd = mkstemp(path);

    memset(content, 'x', sizeof(content));
    assert_int_equal(write(fd, content, sizeof(content)), sizeof(content));
    close(fd);
    buffer_add(&buffer, "ab");
    assert_int_equal(buffer_read_file(&buffer, path, sizeof(content)), 0);
    assert_int_equal(buffer.length, sizeof(content) + 2);
    assert_memory_equal(buffer.data + 2, content, sizeof(content));
    assert_int_equal(buffer_read_file(&buffer, path, sizeof(content) - 1), EFBIG);
    unlink(path);
    assert_int_equal(buffer_read_file(&buffer, path, 1), ENOENT);
    assert_int_equal(buffer_read_file(&buffer, SOURCE_DIR, 1), EISDIR);
    buffer_free(&buffer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formatted_text_of_any_length_is_kept_whole),
        cmocka_unit_test(a_cleared_buffer_is_an_empty_string),
        cmocka_unit_test(a_file_is_appended_up_to_its_limit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
