#include "unit.h"

#include "sources/nvidia/catalog/products.h"
#include "sources/nvidia/catalog/suggestions.h"

static void products_are_found_as_the_driver_and_people_write_them(void **state)
{
    static const char *const cases[][2] = {
        {"Tesla T4", "TU104"},
        {"rtx2070", "TU106"},
        {"NVIDIA GeForce RTX 2070 SUPER", "TU104"},
        {"NVIDIA A100-SXM4-80GB", "GA100"},
        {"A10", "GA102"},
        {"NVIDIA RTX A1000", "GA107"},
        {"NVIDIA H100 80GB HBM3", "GH100"},
        {"Quadro RTX 5000", "TU104"},
        {"NVIDIA RTX 5000 Ada Generation", "AD102"},
        {"NVIDIA RTX PRO 6000 Blackwell Server Edition", "GB202"},
        {"Tesla V100-PCIE-32GB", "GV100"},
    };

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        assert_non_null(product_by_name(cases[i][0]));
        assert_string_equal(product_by_name(cases[i][0])->chip, cases[i][1]);
    }
}

static void a_doubtful_name_is_no_product(void **state)
{
    static const char *const names[] = {"", "NVIDIA", "RTX 5000", "RTX 4080 Laptop GPU", "A1"};

    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        assert_null(product_by_name(names[i]));
}

static void no_product_hides_another(void **state)
{
    for (size_t i = 0; i < product_count(); i++)
        assert_ptr_equal(product_by_name(product_at(i)->name), product_at(i));
}

static void a_slip_ranks_before_a_part_and_a_part_before_the_rest(void **state)
{
    static const char *const candidates[] = {"gr__cycles", "pcie__write_bytes", "zrop__throughput",
                                             "PCI.Triage.pcie__read_bytes", "pcie__read_byte"};
    struct suggestions similar = {0};

    for (size_t i = 0; i < ARRAY_LEN(candidates); i++)
        suggestions_offer(&similar, "pcie__read_bytes", candidates[i]);
    assert_int_equal(similar.count, 3);
    assert_string_equal(similar.best[0].name, "pcie__read_byte");
    assert_string_equal(similar.best[1].name, "PCI.Triage.pcie__read_bytes");
    assert_string_equal(similar.best[2].name, "pcie__write_bytes");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_are_found_as_the_driver_and_people_write_them),
        cmocka_unit_test(a_doubtful_name_is_no_product),
        cmocka_unit_test(no_product_hides_another),
        cmocka_unit_test(a_slip_ranks_before_a_part_and_a_part_before_the_rest),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
