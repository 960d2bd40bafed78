#include "sources/nvidia/catalog/products.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

enum {
    KEY_SIZE = 96
};

/* Desktop and server parts. A laptop part of the same number often has another chip. */
/* clang-format off */
static const struct product products[] = {
    {"GK110", "K20"}, {"GK110", "K40"},
    {"GK210", "K80"},
    {"GM200", "M40"},
    {"GM204", "M60"},
    {"GP100", "P100"},
    {"GP102", "P40"}, {"GP102", "GTX 1080 Ti"},
    {"GP104", "P4"}, {"GP104", "GTX 1070"}, {"GP104", "GTX 1080"},
    {"GP106", "GTX 1060"},
    {"GV100", "V100"}, {"GV100", "V100S"}, {"GV100", "Titan V"},
    {"GV11B", "Xavier"},
    {"TU102", "RTX 2080 Ti"}, {"TU102", "Titan RTX"}, {"TU102", "Quadro RTX 6000"},
    {"TU102", "Quadro RTX 8000"},
    {"TU104", "T4"}, {"TU104", "T4G"}, {"TU104", "RTX 2070 Super"}, {"TU104", "RTX 2080"},
    {"TU104", "RTX 2080 Super"}, {"TU104", "Quadro RTX 4000"}, {"TU104", "Quadro RTX 5000"},
    {"TU106", "RTX 2060"}, {"TU106", "RTX 2060 Super"}, {"TU106", "RTX 2070"},
    {"TU116", "GTX 1650 Super"}, {"TU116", "GTX 1660"}, {"TU116", "GTX 1660 Super"},
    {"TU116", "GTX 1660 Ti"},
    {"TU117", "GTX 1650"}, {"TU117", "T400"}, {"TU117", "T600"}, {"TU117", "T1000"},
    {"GA100", "A100"}, {"GA100", "A800"}, {"GA100", "A30"},
    {"GA102", "A10"}, {"GA102", "A10G"}, {"GA102", "A40"}, {"GA102", "RTX 3080"},
    {"GA102", "RTX 3080 Ti"}, {"GA102", "RTX 3090"}, {"GA102", "RTX 3090 Ti"},
    {"GA102", "RTX A4500"}, {"GA102", "RTX A5000"}, {"GA102", "RTX A5500"}, {"GA102", "RTX A6000"},
    {"GA104", "RTX 3060 Ti"}, {"GA104", "RTX 3070"}, {"GA104", "RTX 3070 Ti"},
    {"GA104", "RTX A4000"},
    {"GA106", "RTX 3050"}, {"GA106", "RTX 3060"}, {"GA106", "RTX A2000"},
    {"GA107", "A2"}, {"GA107", "A16"}, {"GA107", "RTX A400"}, {"GA107", "RTX A1000"},
    {"GA10B", "Orin"},
    {"GH100", "H100"}, {"GH100", "H200"}, {"GH100", "H800"}, {"GH100", "H20"}, {"GH100", "GH200"},
    {"AD102", "L40"}, {"AD102", "L40S"}, {"AD102", "L20"}, {"AD102", "RTX 4090"},
    {"AD102", "RTX 5000 Ada"}, {"AD102", "RTX 6000 Ada"},
    {"AD103", "RTX 4070 Ti Super"}, {"AD103", "RTX 4080"}, {"AD103", "RTX 4080 Super"},
    {"AD104", "L4"}, {"AD104", "RTX 4070"}, {"AD104", "RTX 4070 Super"}, {"AD104", "RTX 4070 Ti"},
    {"AD104", "RTX 4000 Ada"},
    {"AD106", "RTX 4060 Ti"},
    {"AD107", "RTX 4060"}, {"AD107", "RTX 2000 Ada"},
    {"GB100", "B200"}, {"GB100", "GB200"},
    {"GB110", "B300"}, {"GB110", "GB300"},
    {"GB10B", "Thor"},
    {"GB202", "RTX 5090"}, {"GB202", "RTX PRO 6000"},
    {"GB203", "RTX 5070 Ti"}, {"GB203", "RTX 5080"},
    {"GB205", "RTX 5070"},
    {"GB206", "RTX 5060"}, {"GB206", "RTX 5060 Ti"},
    {"GB207", "RTX 5050"},
    {"GB20B", "GB10"}, {"GB20B", "DGX Spark"},
};
/* clang-format on */

size_t product_count(void)
{
    return ARRAY_LEN(products);
}

const struct product *product_at(size_t index)
{
    return &products[index];
}

static bool says_nothing_of_chip(const char *word)
{
    static const char *const patterns[] = {
        "NVIDIA", "TESLA",    "GEFORCE",    "JETSON",    "PCIE",   "SXM*",        "NVL",
        "HBM*",   "[0-9]*GB", "GENERATION", "BLACKWELL", "SERVER", "WORKSTATION", "EDITION",
    };

    for (size_t i = 0; i < ARRAY_LEN(patterns); i++) {
        if (fnmatch(patterns[i], word, FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

/* "NVIDIA A100-SXM4-80GB" becomes "A100", and "rtx 2070" becomes "RTX2070". */
static void make_key(const char *name, char key[KEY_SIZE])
{
    char words[KEY_SIZE];
    char *rest = words;

    TEXT_COPY(words, name);
    for (const char *word; (word = strsep(&rest, " -_")) != NULL;) {
        if (says_nothing_of_chip(word))
            continue;
        while (*word != '\0')
            *key++ = (char)toupper((unsigned char)*word++);
    }
    *key = '\0';
}

const struct product *product_by_name(const char *name)
{
    char wanted[KEY_SIZE];
    char key[KEY_SIZE];

    if (strlen(name) >= KEY_SIZE)
        return NULL;
    make_key(name, wanted);
    for (size_t i = 0; i < ARRAY_LEN(products); i++) {
        make_key(products[i].name, key);
        if (strcmp(key, wanted) == 0)
            return &products[i];
    }
    return NULL;
}
