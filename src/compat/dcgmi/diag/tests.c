#include "compat/dcgmi/diag/tests.h"

#include <ctype.h>

const struct diag_test_row diag_tests[DIAG_TEST_COUNT] = {
    [DIAG_SOFTWARE] = {"software", NULL, "Deployment", 1, CHECK_BIT(CHECK_SOFTWARE)},
    [DIAG_CONTEXT] = {"context_create", "Context Create", "Hardware", 0,
                      CHECK_BIT(CHECK_ARITHMETIC)},
    [DIAG_MEMORY] = {"memory", "GPU Memory", "Hardware", 2, CHECK_BIT(CHECK_MEMORY)},
    [DIAG_DIAGNOSTIC] = {"diagnostic", "Diagnostic", "Hardware", 2, CHECK_BIT(CHECK_ARITHMETIC)},
    [DIAG_PCIE] = {"pcie", "PCIe", "Integration", 2,
                   CHECK_BIT(CHECK_PCIE) | CHECK_BIT(CHECK_PEER) | CHECK_BIT(CHECK_NVLINK)},
    [DIAG_BANDWIDTH] = {"memory_bandwidth", "Memory Bandwidth", "Stress", 3,
                        CHECK_BIT(CHECK_MEMORY)},
    [DIAG_STRESS] = {"targeted_stress", "Targeted Stress", "Stress", 3, CHECK_BIT(CHECK_SUSTAINED)},
    [DIAG_POWER] = {"targeted_power", "Targeted Power", "Stress", 3, CHECK_BIT(CHECK_SUSTAINED)},
    [DIAG_MEMTEST] = {"memtest", "Memtest", "Stress", 4, CHECK_BIT(CHECK_PATTERNS)},
};

static const struct lacking_test lacking_tests[] = {
    {"nvbandwidth", 3, "The pcie test measures copies to the host and between GPUs"},
    {"nccl_tests", 3, "Run NCCL's own test programs"},
    {"eud", 3, "Only NVIDIA's DCGM has it"},
    {"cpu_eud", 3, "Only NVIDIA's DCGM has it"},
    {"pulse_test", 4, "The targeted_power test draws full power, but steadily"},
    {"sm_stress", 0, "Use diagnostic and targeted_stress"},
};

static bool is_spelling_of(const char *name, const char *text)
{
    for (; *name != '\0'; name++, text++) {
        if (*name != (*text == ' ' ? '_' : tolower((unsigned char)*text)))
            return false;
    }
    return *text == '\0';
}

enum diag_test diag_test_named(const char *name)
{
    enum diag_test test = 0;

    while (test < DIAG_TEST_COUNT && !is_spelling_of(diag_tests[test].name, name))
        test++;
    return test;
}

const struct lacking_test *lacking_test_named(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(lacking_tests); i++) {
        if (is_spelling_of(lacking_tests[i].name, name))
            return &lacking_tests[i];
    }
    return NULL;
}

unsigned diag_tests_of_level(unsigned level)
{
    unsigned tests = 0;

    for (enum diag_test test = 0; test < DIAG_TEST_COUNT; test++) {
        if (diag_tests[test].level != 0 && diag_tests[test].level <= level)
            tests |= DIAG_BIT(test);
    }
    return tests;
}

const char *lacking_tests_of_level(struct arena *arena, unsigned level)
{
    const char *names = "";

    for (size_t i = 0; i < ARRAY_LEN(lacking_tests); i++) {
        if (lacking_tests[i].level != 0 && lacking_tests[i].level <= level)
            names = arena_printf(arena, "%s%s%s", names, names[0] != '\0' ? ", " : "",
                                 lacking_tests[i].name);
    }
    return names;
}
