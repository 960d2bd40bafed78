#include "unit.h"

#include "config/counters_builtin.h"

#include <string.h>
#include <uchar.h>

#define TEMP "DCGM_FI_DEV_GPU_TEMP"
#define ENERGY "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION"
#define CLEAN_ROWS TEMP ", gauge, Heat, in C\n" ENERGY ", counter, Energy\n"
#define CLEAN_RESULT TEMP "|gauge|Heat, in C\n" ENERGY "|counter|Energy\n"

/* The rows and then the warnings, or else the errors. Valid until the next call. */
static const char *outcome_of(const void *bytes, size_t length)
{
    static struct buffer out;

    buffer_clear(&out);
    struct counters *counters = counters_parse(bytes, length, "f", &out);
    assert_int_equal(counters == NULL, out.length > 0);
    for (size_t i = 0; counters != NULL && i < counters->count; i++) {
        const struct counter *row = &counters->rows[i];
        buffer_printf(&out, "%s|%s|%s\n", row->name, row->type ? row->type : "label", row->help);
    }
    if (counters != NULL && counters->warnings.length > 0)
        buffer_add(&out, counters->warnings.data);
    counters_free(counters);
    return out.data;
}

static const char *outcome(const char *text)
{
    return outcome_of(text, strlen(text));
}

static void expect_part(const char *text, const char *part)
{
    if (strstr(outcome(text), part) == NULL)
        fail_msg("expected \"%s\" in \"%s\"", part, outcome(text));
}

static void every_way_of_saving_gives_the_same_result(void **state)
{
    static const char *const files[] = {
        CLEAN_ROWS,
        "\xef\xbb\xbf" CLEAN_ROWS,
        ENERGY ",counter,Energy\r\n" TEMP ",gauge,Heat, in C",
        TEMP ",gauge,Heat, in C\r" ENERGY ",counter,Energy\r\x1a",
        TEMP "\tgauge\tHeat, in C\t\n" ENERGY "\t\tcounter\t\tEnergy\n",
        TEMP "\t,\tgauge\t,\tHeat, in C\n" ENERGY "   counter   Energy\n",
        "sep=;\n" TEMP ";gauge;Heat, in C;;\n;;;;\n" ENERGY ";counter;Energy;;\n",
        "," TEMP ",gauge,Heat, in C,,\n,,,\n," ENERGY ",counter,Energy,,\n",
        "\"" TEMP "\",\"gauge\",\"Heat, in C\",\"\"\n\"\",\"\"\n" ENERGY
        ", 'counter', \"Energy\"\n",
        "\"" TEMP "\",\" gauge\",\" Heat\",\" in C\"\n\"" ENERGY ", counter, Energy\",,\n",
        TEMP ",\u00a0gauge,\u00a0\u201cHeat, in C\u201d\n\u200b" ENERGY ",counter,Energy",
        "  # it's \"so, a, b\n\"# a, b\",,\n \t\n" CLEAN_ROWS "\t#" TEMP ", label",
        TEMP ", gauge, Heat, in C  # hot, very\n" ENERGY ", counter, \"Energy\" # why\n",
        "GPU counters for the cluster\nmy_counters.csv\n\nField,Type,Help\n" CLEAN_ROWS,
        "dcgm_field,metric_type,help\n" CLEAN_ROWS "dcgm_field,metric_type,help\n" CLEAN_ROWS,
        "```csv\n" CLEAN_ROWS "```\n",
        "dcgm_fi_dev_gpu_temp, GAUGE, Heat, in C\n" CLEAN_ROWS,
        TEMP ",,Heat, in C\n" CLEAN_ROWS,
    };

    for (size_t i = 0; i < ARRAY_LEN(files); i++)
        assert_string_equal(outcome(files[i]), CLEAN_RESULT);
}

static void utf16_is_refused_with_the_way_to_convert_it(void **state)
{
    static const char16_t units[] = u"\ufeff" TEMP ",gauge,\u00b0C \U0001f525\r\n";
    unsigned char bytes[sizeof(units) - 2];

    for (size_t big = 0; big < 2; big++) {
        for (size_t i = 0; i < sizeof(bytes); i++)
            bytes[i] = (unsigned char)(units[i / 2] >> (i % 2 != big ? 8 : 0));
        for (size_t skipped = 0; skipped <= 2; skipped += 2)
            assert_string_equal(
                outcome_of(bytes + skipped, sizeof(bytes) - skipped),
                "f:1: this is not UTF-8 text: it has a NUL byte. Save the file as \"CSV UTF-8\". "
                "If it is UTF-16, this converts it: iconv -f UTF-16 -t UTF-8 FILE > NEW\n");
    }
}

static void each_stray_byte_is_replaced_and_the_first_is_named(void **state)
{
    /* A lone byte, a cut character, an overlong one, a surrogate, and one past the last. */
    static const char *const strays[] = {"\xb0", "\xe2\x82", "\xc0\x80", "\xed\xa0\x80",
                                         "\xf4\x90\x80\x80"};
    struct buffer file = {0}, result = {0};

    for (size_t i = 0; i < ARRAY_LEN(strays); i++) {
        buffer_clear(&file);
        buffer_clear(&result);
        buffer_printf(&file, "# a\r\n" TEMP ",gauge,%sC\n# %s", strays[i], strays[i]);
        buffer_add(&result, "|gauge|");
        for (size_t count = strlen(strays[i]); count > 0; count--)
            buffer_add(&result, "\ufffd");
        buffer_add(&result, "C\nf:2: a byte is not UTF-8 text");
        expect_part(file.data, result.data);
    }
    buffer_free(&file);
    buffer_free(&result);
}

static void help_keeps_its_text(void **state)
{
    static const char *const cases[][2] = {
        {"\u00b0C \u2013 \U0001f525", "|\u00b0C \u2013 \U0001f525\n"},
        {"\"two\r\nlines, \"\"quoted\"\"\"", "|two\nlines, \"quoted\"\n"},
        {"\"Hot\" isn't 5\" wide", "|\"Hot\" isn't 5\" wide\n"},
        {"Total # of sensor #2; a\\b", "|Total # of sensor #2; a\\b\n"},
        {"\"a # b\"", "|a # b\n"},
    };
    struct buffer file = {0};

    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        buffer_clear(&file);
        buffer_printf(&file, TEMP ", gauge, %s\n", cases[i][0]);
        expect_part(file.data, cases[i][1]);
    }
    buffer_free(&file);
}

static void missing_cells_get_the_fields_own(void **state)
{
    expect_part(TEMP ", counter # note", "|counter|Temperature of the GPU die");
    expect_part(TEMP " # note", "|gauge|Temperature of the GPU die");
    assert_string_equal(outcome(TEMP ", Die heat, in C"), TEMP "|gauge|Die heat, in C\n");
    assert_string_equal(outcome("DCGM_FI_DEV_SERIAL,,x"), "DCGM_FI_DEV_SERIAL|label|x\n");
}

static void rows_that_are_served_differently_warn(void **state)
{
    assert_string_equal(outcome("dcgm_gpu_temp,gauge,a\n" TEMP ",gauge,b"),
                        "dcgm_gpu_temp|gauge|a\nf:2: " TEMP " repeats an earlier field, which is "
                        "served once, as the gauge dcgm_gpu_temp\n");
    expect_part("DCGM_FI_DEV_SERIAL,gauge,x", "|label|x\nf:1: DCGM_FI_DEV_SERIAL is text");
    expect_part(TEMP ",histogram,x", "|gauge|x\nf:1: " TEMP " is a single number");
    expect_part("dcgm_pcie_tx_throughput", "use DCGM_FI_PROF_PCIE_TX_BYTES");
    assert_string_equal(outcome("DCGM_FI_DEV_CPU_MODEL,label,x\nDCGM_FI_DEV_CPU_MODEL,label,x"),
                        "DCGM_FI_DEV_CPU_MODEL|label|x\nf:1: DCGM_FI_DEV_CPU_MODEL is unsupported. "
                        "warpgauge does not read CPUs.\n");
}

static void mistakes_give_line_cause_and_cure(void **state)
{
    assert_string_equal(
        outcome(TEMP ",gauge,\"a\r\nb\"\r\nDCGM_FI_DEV_GPU_TMP,gauge\r\n" ENERGY ",conter"),
        "f:3: unknown field \"DCGM_FI_DEV_GPU_TMP\"; the nearest name is " TEMP "\n"
        "f:4: unknown type \"conter\" for " ENERGY "; the nearest type is counter\n");
    expect_part(TEMP ", gauge Heat", "f:1: unknown type");
    expect_part(TEMP ",gauge,\"open\n" ENERGY ",counter,closed\"", "f:1: a quote is opened");
    expect_part("Heat," TEMP ",gauge\n" CLEAN_ROWS, "f:1: " TEMP " must be in the first column");
    expect_part("DCGM_EXP_XID_ERRORS_COUNT,label", "cannot be a label");
    expect_part("DCGM_FI_PROF_NVLINK_TX_BYTES_PER_LINK,label", "cannot be a label");
    expect_part(CLEAN_ROWS "stray words", "f:3: unknown field");
    expect_part("", "lists no fields");
    expect_part("Name,Type\n# " TEMP, "lists no fields");
    assert_non_null(strstr(outcome_of("PK\3\4\0\0\0\0", 8), "not UTF-8 text"));
}

static void a_misspelt_first_row_is_no_title(void **state)
{
    expect_part("DCGM_FI_DEV_GPU_TMP\n" CLEAN_ROWS, "f:1: unknown field");
    expect_part("DCGM FI DEV GPU TEMP, gage\n" CLEAN_ROWS, "f:1: unknown field");
    expect_part("GPU_TEMP\n" CLEAN_ROWS, "f:1: unknown field");
    expect_part("temperature, gauge\n" CLEAN_ROWS, "f:1: unknown field");
}

static void expect_of_repeated(const char *start, const char *piece, size_t times, const char *part)
{
    struct buffer file = {0};

    buffer_add(&file, start);
    while (times-- > 0)
        buffer_add(&file, piece);
    expect_part(file.data, part);
    buffer_free(&file);
}

static void a_backslash_is_text_unless_it_escapes_a_quote(void **state)
{
    expect_part(TEMP ",gauge,\"a \\\"b\\\"\"", "|a \"b\"\n");
    expect_part(TEMP ",gauge,\"a \\\"\"b\"", "|a \\\"b\n");
    expect_part(TEMP ",gauge,\"a \\\"", "|a \\\n");
    expect_part(TEMP ",gauge,\"a \\\"\"# b\"", "|a \\\"# b\n");
}

static void limits_are_named_when_passed(void **state)
{
    expect_of_repeated("", TEMP "\n", 4096, TEMP "|gauge|");
    expect_of_repeated("", TEMP "\n", 4097, "f:4097: the file has more than the limit of 4096");
    expect_of_repeated(TEMP ",gauge,", "x", 4096, TEMP "|gauge|x");
    expect_of_repeated(TEMP ",gauge,", "x", 4097, "limit of 4096 bytes");
    expect_of_repeated(TEMP, "\n", MIB, "limit of 1 MiB");
    expect_of_repeated("", "a_b\n", 100, "f:21: stopped reading after 20 mistakes");
}

static void an_unreadable_file_is_named(void **state)
{
    struct buffer errors = {0};

    assert_null(counters_load(SOURCE_DIR "/etc/absent.csv", &errors));
    assert_non_null(strstr(errors.data, "absent.csv: cannot read the file: No such file"));
    buffer_free(&errors);
}

static void shipped_files_are_built_in_and_load_without_warnings(void **state)
{
    static const struct {
        const char *name;
        size_t count;
    } files[] = {
        {"default-counters.csv", 26},
        {"dcp-metrics-included.csv", 26},
        {"1.x-compatibility-metrics.csv", 20},
    };

    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        struct counters *counters = counters_builtin(files[i].name, RELEASE_UNTOLD);
        assert_non_null(counters);
        assert_int_equal(counters->count, files[i].count);
        assert_int_equal(counters->warnings.length, 0);
        counters_free(counters);
    }
    assert_null(counters_builtin("other.csv", RELEASE_UNTOLD));
}

static void only_an_unedited_file_counts_as_the_shipped_one(void **state)
{
    const char *name = "default-counters.csv";

    assert_true(counters_builtin_is_at(name, SOURCE_DIR "/etc/default-counters.csv"));
    assert_false(counters_builtin_is_at(name, SOURCE_DIR "/etc/default-counters-4.9.0.csv"));
    assert_false(counters_builtin_is_at(name, SOURCE_DIR "/LICENSE"));
    assert_false(counters_builtin_is_at("other.csv", SOURCE_DIR "/etc/default-counters.csv"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_an_unedited_file_counts_as_the_shipped_one),
        cmocka_unit_test(every_way_of_saving_gives_the_same_result),
        cmocka_unit_test(utf16_is_refused_with_the_way_to_convert_it),
        cmocka_unit_test(each_stray_byte_is_replaced_and_the_first_is_named),
        cmocka_unit_test(help_keeps_its_text),
        cmocka_unit_test(missing_cells_get_the_fields_own),
        cmocka_unit_test(rows_that_are_served_differently_warn),
        cmocka_unit_test(mistakes_give_line_cause_and_cure),
        cmocka_unit_test(a_misspelt_first_row_is_no_title),
        cmocka_unit_test(a_backslash_is_text_unless_it_escapes_a_quote),
        cmocka_unit_test(limits_are_named_when_passed),
        cmocka_unit_test(an_unreadable_file_is_named),
        cmocka_unit_test(shipped_files_are_built_in_and_load_without_warnings),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
