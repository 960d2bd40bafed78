#include "services/workloads/kubernetes/pod_resources.h"

#include "unit.h"

#include <stdlib.h>
#include <string.h>

/* The pod n/p with the container c, whose name comes last, holding the device d. */
static const char reply[] = "\012\040"
                            "\012\001p\022\001n"
                            "\032\030"
                            "\022\023\012\016nvidia.com/gpu\022\001d"
                            "\012\001c";

/* From memory of the exact size, so that a sanitizer sees any read past it. */
static struct claim_set *parse(const char *bytes, size_t length)
{
    struct buffer copy = {memcpy(xcalloc(1, length), bytes, length), length, length};
    struct buffer error = {0};
    struct claim_set *claims =
        pod_resources_parse(&copy, &(struct resource_filter){NULL, true}, &error);

    assert_true((claims == NULL) == (error.length > 0));
    buffer_free(&error);
    free(copy.data);
    return claims;
}

static void unknown_fields_of_every_type_are_skipped(void **state)
{
    static const char unknown[] = "\020\377\001"
                                  "\03112345678"
                                  "\0451234"
                                  "\052\001x";
    const struct claim expected = {.device = "d",
                                   .pod = "p",
                                   .namespace = "n",
                                   .container = "c",
                                   .job = "",
                                   .uid = "",
                                   .failure = ""};
    struct buffer bytes = {0};

    buffer_add(&bytes, unknown);
    buffer_add(&bytes, reply);
    struct claim_set *claims = parse(bytes.data, bytes.length);
    assert_int_equal(claims->count, 1);
    assert_true(claim_equal(claims->items, &expected));
    claim_set_release(claims);
    buffer_free(&bytes);
}

static void a_cut_reply_is_refused(void **state)
{
    for (size_t length = 1; length < strlen(reply); length++)
        assert_null(parse(reply, length));
}

static void no_changed_byte_gives_more_claims_or_bad_text(void **state)
{
    for (size_t at = 0; at < strlen(reply); at++) {
        for (int value = 0; value < 256; value++) {
            char bytes[sizeof(reply)];

            memcpy(bytes, reply, sizeof(reply));
            bytes[at] = (char)value;
            struct claim_set *claims = parse(bytes, strlen(reply));
            assert_true(claims == NULL || claims->count <= 1);
            if (at == 4)
                assert_int_equal(claims != NULL, value > 0 && value < 128);
            claim_set_release(claims);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unknown_fields_of_every_type_are_skipped),
        cmocka_unit_test(a_cut_reply_is_refused),
        cmocka_unit_test(no_changed_byte_gives_more_claims_or_bad_text),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
