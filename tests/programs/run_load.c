/*
 * Runs one test of sources/nvidia/loads, and prints its result as JSON:
 *   run_load memory|pcie|peer|arithmetic|sustained [KEY=NUMBER]...
 * The GPU and its peer are those in CUDA_VISIBLE_DEVICES. Two more words need no GPU: `problem`
 * prints a table of operands with the checksums that the host expects, and `pattern` prints words.
 */
#include "base/clock.h"
#include "sources/nvidia/loads/copies.h"
#include "sources/nvidia/loads/patterns.h"
#include "sources/nvidia/loads/problem.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define NUMBER(object, member) printf("\"" #member "\": %" PRIu64 ", ", (uint64_t)(object)->member)
#define RATE(object, member) printf("\"" #member "\": %g", (object)->member)

static char **arguments;
static unsigned reports;
static double last_done;

static const char *text_of(const char *key)
{
    for (char **at = arguments; *at != NULL; at++) {
        if (strncmp(*at, key, strlen(key)) == 0 && (*at)[strlen(key)] == '=')
            return *at + strlen(key) + 1;
    }
    return NULL;
}

static uint64_t number(const char *key)
{
    return text_of(key) != NULL ? strtoull(text_of(key), NULL, 10) : 0;
}

static bool note_progress(void *context, double done)
{
    if (done < last_done - 1e-9)
        abort();
    last_done = done;
    reports++;
    return false;
}

static void print_reason(const struct reason *why, enum status status)
{
    printf("\"status\": \"%s\", \"why\": \"%s\", ", status_name(status),
           status != STATUS_OK ? why->text : "");
}

static void print_wrong_words(const struct wrong_words *wrong)
{
    NUMBER(wrong, count), NUMBER(wrong, bits);
    printf("\"wrong\": [");
    for (const struct wrong_word *word = wrong->list; word < wrong->list + wrong->listed; word++) {
        printf("%s{", word > wrong->list ? ", " : "");
        NUMBER(word, offset), NUMBER(word, address), NUMBER(word, expected), NUMBER(word, found);
        NUMBER(word, is_alias), NUMBER(word, alias_offset);
        printf("\"pattern\": \"%s\"}", word->pattern);
    }
    printf("], ");
}

static void print_direction(const char *name, const struct copy_direction *direction)
{
    printf("\"%s\": {", name);
    print_wrong_words(&direction->wrong);
    NUMBER(direction, bytes), RATE(direction, bytes_per_s);
    printf("}, ");
}

static void print_pipe(enum pipe pipe, const struct pipe_result *result)
{
    printf("\"%s\": {\"wrong\": [", pipe_name(pipe));
    for (unsigned i = 0; i < result->wrong_sms && i < MAX_WRONG_SMS; i++) {
        const struct wrong_sm *sm = &result->wrong[i];
        printf("%s{", i > 0 ? ", " : "");
        NUMBER(sm, expected), NUMBER(sm, found), NUMBER(sm, checked), NUMBER(sm, wrong);
        printf("\"sm\": %u}", sm->sm);
    }
    printf("], ");
    print_reason(&result->why, result->why.status);
    NUMBER(result, sms_seen), NUMBER(result, results), RATE(result, ops_per_s);
    printf("}");
}

static void print_problem(enum pipe pipe)
{
    struct problem_size size = problem_size(pipe);
    unsigned char *table = xcalloc(1, size.table_bytes);
    uint32_t *words = xcalloc(WARP_LANES * size.words, sizeof(*words));

    problem_make(pipe, number("seed"), table);
    problem_solve(pipe, table, words);
    printf("{\"name\": \"%s\", \"table\": \"", pipe_name(pipe));
    for (size_t i = 0; i < size.table_bytes; i++)
        printf("%02x", table[i]);
    printf("\", ");
    NUMBER(&size, steps), NUMBER(&size, ops);
    for (size_t lane = 0; lane < WARP_LANES; lane++)
        printf("%s%" PRIu64, lane > 0 ? ", " : "\"checksums\": [",
               checksum_of(words + lane * size.words, size.words) *
                   checksum_repeats(size.words, (uint32_t)number("rounds")));
    printf("]}\n");
    free(words);
    free(table);
}

static void print_pattern(struct word_pattern pattern)
{
    for (uint64_t i = 0; i < number("count"); i++)
        printf("%s%" PRIu64, i > 0 ? ", " : "[", pattern_word(pattern, number("first") + i));
    printf("]\n");
}

static enum status run(const char *test, struct load_device *device, const char *peer,
                       struct reason *why)
{
    struct bit_flip bit = {text_of("bit") != NULL, (unsigned)number("bit"), number("offset")};
    struct sm_flip sm = {text_of("sm") != NULL, (unsigned)number("sm"), (enum pipe)number("pipe")};
    int64_t duration_ns = (int64_t)number("ms") * MS;
    enum status status;

    if (strcmp(test, "memory") == 0) {
        struct memory_request request = {number("thorough"), duration_ns, number("mib") * MIB, bit};
        struct memory_result result;
        status = load_test_memory(device, &request, &result, why);
        print_wrong_words(&result.wrong);
        NUMBER(&result, free_bytes), NUMBER(&result, wanted_bytes), NUMBER(&result, covered_bytes);
        NUMBER(&result, sweeps), NUMBER(&result, moved_bytes), RATE(&result, bytes_per_s);
        printf(", ");
    } else if (strcmp(test, "arithmetic") == 0) {
        struct arithmetic_request request = {duration_ns, sm};
        struct arithmetic_result result;
        status = load_test_arithmetic(device, &request, &result, why);
        for (enum pipe pipe = 0; pipe < PIPE_COUNT; pipe++) {
            printf("%s", pipe > 0 ? ", " : "\"pipes\": {");
            print_pipe(pipe, &result.pipes[pipe]);
        }
        printf("}, ");
    } else if (strcmp(test, "sustained") == 0) {
        struct sustained_request request = {duration_ns, sm};
        struct sustained_result result;
        status = load_test_sustained(device, &request, &result, why);
        printf("\"pipes\": {");
        print_pipe(result.pipe, &result.checked);
        printf("}, ");
    } else {
        struct copy_request request = {duration_ns, bit};
        struct copy_result result;
        status = strcmp(test, "peer") == 0 ? load_test_peer(device, peer, &request, &result, why)
                                           : load_test_pcie(device, &request, &result, why);
        print_direction("in", &result.in);
        print_direction("out", &result.out);
    }
    return status;
}

int main(int count, char **words)
{
    char uuid[64] = "", peer[64] = "";
    struct load_device device;
    struct reason why = {0};

    arguments = words;
    if (count > 1 && strcmp(words[1], "problem") == 0) {
        print_problem((enum pipe)number("pipe"));
        return 0;
    }
    if (count > 1 && strcmp(words[1], "pattern") == 0) {
        print_pattern((struct word_pattern){number("factor"), number("mask")});
        return 0;
    }
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (count < 2 || visible == NULL || sscanf(visible, "%63[^,],%63s", uuid, peer) < 1)
        return 2;
    enum status status = load_device_open(&device, uuid, &why);
    device.progress.report = note_progress;
    printf("{");
    if (status == STATUS_OK)
        status = run(words[1], &device, peer, &why);
    print_reason(&why, status);
    printf("\"reports\": %u, \"done\": %g, ", reports, last_done);
    RATE(&device.facts, dram_peak_bytes_per_s);
    printf("}\n");
    load_device_close(&device);
    return 0;
}
