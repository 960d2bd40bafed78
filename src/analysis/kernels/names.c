#include "analysis/kernels/names.h"

#include "base/text.h"

#include <ctype.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_NAME = 16384,
    LONGEST_SYMBOL = 1024, /* that the demangler takes */
};

/*
 * GCC's demangler, from libsupc++. Unlike __cxa_demangle this form allocates nothing, so it can be
 * left midway: a short symbol can stand for a name of gigabytes.
 */
int __gcclibcxx_demangle_callback(const char *symbol, void (*take)(const char *, size_t, void *),
                                  void *context);

struct demangling {
    jmp_buf too_long;
    size_t length;
    char text[LONGEST_NAME + 1];
};

static void take_piece(const char *piece, size_t length, void *context)
{
    struct demangling *demangling = context;

    if (length > LONGEST_NAME - demangling->length)
        longjmp(demangling->too_long, 1);
    memcpy(demangling->text + demangling->length, piece, length);
    demangling->length += length;
}

static bool demangle(const char *symbol, struct demangling *demangling)
{
    demangling->length = 0;
    if (setjmp(demangling->too_long) != 0)
        return false;
    return __gcclibcxx_demangle_callback(symbol, take_piece, demangling) == 0;
}

const char *name_demangled(const char *name, struct arena *arena)
{
    struct demangling demangling;

    if (strncmp(name, "_Z", 2) != 0 || !demangle(name, &demangling))
        return name;
    demangling.text[demangling.length] = '\0';
    text_make_printable(demangling.text);
    return arena_text(arena, demangling.text);
}

struct name_word {
    const char *text;
    int length;
};

static bool is_letter(char c)
{
    return isalnum((unsigned char)c) || c == '_' || (unsigned char)c >= 0x80;
}

static struct name_word word_at(const char *text)
{
    struct name_word word = {text, 0};

    while (is_letter(text[word.length]))
        word.length++;
    return word;
}

static bool has(struct name_word word, const char *const *parts)
{
    for (; *parts != NULL; parts++) {
        if (memmem(word.text, (size_t)word.length, *parts, strlen(*parts)) != NULL)
            return true;
    }
    return false;
}

/* CUTLASS starts every kernel through such a template, whose argument is the real name. */
static bool is_launcher(struct name_word function)
{
    static const char *const launchers[] = {"Kernel", "Kernel2", "device_kernel"};

    for (size_t i = 0; i < ARRAY_LEN(launchers); i++) {
        if (strlen(launchers[i]) == (size_t)function.length &&
            memcmp(launchers[i], function.text, (size_t)function.length) == 0)
            return true;
    }
    return false;
}

/*
 * The first word among the template arguments that says what the kernel computes. Failing that,
 * the function whose lambda it runs.
 */
static struct name_word find_operation(struct name_word function)
{
    static const char *const operations[] = {"Functor", "functor",  "ernel", "Epilogue", "Ops",
                                             "_cuda",   "cutlass_", "gemm",  NULL};
    static const char *const wrappers[] = {"gpu_kernel", "naryFunctor", "at_cuda_detail",
                                           "lambda",     "operator",    NULL};
    const char *at = function.text + function.length;
    struct name_word owner = {"", 0};

    for (int depth = 0; *at != '\0'; at++) {
        struct name_word word = word_at(at);
        at += word.length;
        if (is_launcher(function) ? word.length > 0 && *at != ':' && *at != ' ' && *at != ')'
                                  : has(word, operations) && !has(word, wrappers))
            return word;
        if (owner.length == 0 && *at == '(' && !has(word, wrappers))
            owner = word;
        depth += (*at == '<') - (*at == '>');
        if (depth <= 0 || *at == '\0')
            break;
    }
    return owner;
}

/* Without an ending that only says that it is a kernel. */
static struct name_word stem(struct name_word word)
{
    static const char *const endings[] = {"_cuda", "_impl", "Impl", "_kernel", "Kernel", "CUDA"};

    for (size_t i = 0; i < ARRAY_LEN(endings); i++) {
        int length = (int)strlen(endings[i]);
        if (word.length > length &&
            strncmp(word.text + word.length - length, endings[i], (size_t)length) == 0)
            word.length -= length;
    }
    return word;
}

static const char *joined(struct name_word function, struct name_word operation,
                          struct arena *arena)
{
    if (operation.length == 0)
        return arena_printf(arena, "%.*s", function.length, function.text);
    return arena_printf(arena, "%.*s<%.*s>", stem(function).length, function.text,
                        stem(operation).length, operation.text);
}

/* Passes over a mangled name with its namespaces, and gives its last word. */
static struct name_word read_mangled(const char **at)
{
    struct name_word word = {"", 0};

    *at += **at == 'N';
    if (**at == 'S') /* a namespace that came before */
        *at += 1 + strspn(*at + 1, "0123456789");
    for (*at += **at == '_' || **at == 'L'; isdigit((unsigned char)**at);) {
        char *text;
        unsigned long length = strtoul(*at, &text, 10);
        if (length > (unsigned long)word_at(text).length)
            break;
        word = (struct name_word){text, (int)length};
        *at = text + length;
    }
    return word;
}

static const char *shorten_symbol(const char *symbol, struct arena *arena)
{
    const char *at = symbol + strlen("_Z");
    struct name_word function = read_mangled(&at), operation = {"", 0};

    if (is_launcher(function) && *at++ == 'I')
        operation = read_mangled(&at);
    return function.length > 0 ? joined(function, operation, arena) : symbol;
}

static const char *shorten_demangled(const char *full_name, struct arena *arena)
{
    static const char anonymous[] = "(anonymous namespace)";
    struct name_word function = {"", 0}, operation = {"", 0};
    int depth = 0;

    /* The function is the last word before its parameters that is outside all angle brackets. */
    for (const char *at = full_name; *at != '\0';) {
        struct name_word word = word_at(at);
        if (word.length > 0 && depth == 0) {
            function = word;
            operation = find_operation(word);
        } else if (strncmp(at, anonymous, strlen(anonymous)) == 0) {
            word.length = (int)strlen(anonymous);
        } else if (*at == '(' && depth == 0) {
            break;
        }
        depth += (*at == '<') - (*at == '>');
        at += word.length > 0 ? word.length : 1;
    }
    return function.length > 0 ? joined(function, operation, arena) : arena_text(arena, full_name);
}

const char *name_shortened(const char *name, const char *full_name, struct arena *arena)
{
    if (full_name != name)
        return shorten_demangled(full_name, arena);
    return strncmp(name, "_Z", 2) == 0 && strlen(name) > LONGEST_SYMBOL
               ? shorten_symbol(name, arena)
               : name;
}
