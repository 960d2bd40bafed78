#include "compat/dcgmi/diag/json.h"

#include "codec/json_text.h"
#include "compat/dcgmi/report_json.h"
#include "compat/dcgmi/version.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define ROOT "DCGM Diagnostic"
#define ROOT_IN_3 "DCGM GPU Diagnostic"

enum {
    NO_ENTITY = -1
};

/* What of a test's results is shown. */
struct json_view {
    bool is_of_3;
    unsigned part; /* the bit of one part of the software test; 0 for a whole test */
};

static void append(json_t *object, const char *key, json_t *item)
{
    if (json_object_get(object, key) == NULL)
        json_object_set_new(object, key, json_array());
    json_array_append_new(json_object_get(object, key), item);
}

static json_t *warning_of(const struct diag_message *message)
{
    return json_pack("{si si si so}", "error_category", (int)message->error->category, "error_id",
                     (int)message->error->id, "error_severity", (int)message->error->severity,
                     "warning", json_text(message->text));
}

static void add_messages(json_t *to, const struct diag_result *result, struct json_view view,
                         bool with_notes)
{
    struct buffer notes = {0};

    FOR_EACH(message, result->messages) {
        if (view.part != 0 && (message->parts & view.part) == 0)
            continue;
        if (message->error != NULL)
            append(to, "warnings", warning_of(message));
        else if (view.is_of_3)
            buffer_printf(&notes, "%s%s", notes.length > 0 ? " " : "", message->text);
        else if (with_notes)
            append(to, "info", json_text(message->text));
    }
    if (notes.length > 0)
        json_object_set_new(to, "info", json_text(notes.data));
    buffer_free(&notes);
}

/* Some scripts read only the first result, so those that failed come first. */
static void add_result(json_t *results, size_t *failed, const struct diag_result *result,
                       struct json_view view)
{
    int64_t id = result->gpu.known ? result->gpu.value : NO_ENTITY;
    json_t *json = view.is_of_3 ? json_pack("{so}", "gpu_id", json_sprintf("%" PRId64, id))
                                : json_pack("{ss si sI}", "entity_group",
                                            result->gpu.known ? "GPU" : "None", "entity_group_id",
                                            (int)result->gpu.known, "entity_id", (json_int_t)id);

    add_messages(json, result, view, true);
    bool has_failed = json_object_get(json, "warnings") != NULL;
    enum diag_status status = has_failed                    ? DIAG_FAIL
                              : result->status == DIAG_SKIP ? DIAG_SKIP
                                                            : DIAG_PASS;
    json_object_set_new(json, "status", json_string(diag_status_word(status, false)));
    if (has_failed)
        json_array_insert_new(results, (*failed)++, json);
    else if (result->gpu.known)
        json_array_append_new(results, json);
    else
        json_decref(json);
}

static json_t *test_of(const struct diag_outcome *test, const char *name, struct json_view view)
{
    json_t *results = json_array(), *json = json_pack("{ss so}", "name", name, "results", results);
    size_t failed = 0;

    FOR_EACH(gpu, test->gpus)
        add_result(results, &failed, gpu, view);
    add_result(results, &failed, &test->node, view);
    if (view.is_of_3)
        return json;
    json_t *summary = json_pack("{ss}", "status", diag_status_word(test->status, false));
    add_messages(summary, &test->node, view, true);
    FOR_EACH(gpu, test->gpus)
        add_messages(summary, gpu, view, false);
    json_object_set_new(json, "test_summary", summary);
    return json;
}

static json_t *root_of(const struct diag_run *run, bool is_of_3)
{
    json_t *root = json_object(), *category = NULL;
    const char *name = "";

    FOR_EACH(test, run->tests) {
        const struct diag_test_row *row = &diag_tests[test->test];
        bool has_parts = is_of_3 && test->test == DIAG_SOFTWARE;
        if (strcmp(name, row->category) != 0) {
            name = row->category;
            category = json_pack("{ss}", "category", name);
            append(root, "test_categories", category);
        }
        for (unsigned part = 0; has_parts && part < SOFTWARE_PART_COUNT; part++)
            append(category, "tests",
                   test_of(test, software_part_names[part], (struct json_view){true, 1U << part}));
        if (!has_parts)
            append(category, "tests",
                   test_of(test, is_of_3 ? row->name_in_3 : row->name,
                           (struct json_view){is_of_3, 0}));
    }
    if (run->error != NULL)
        json_object_update_new(root, json_pack("{so? ss}", "runtime_error", json_text(run->error),
                                               "version", DCGM_INTERFACE_VERSION));
    return root;
}

static json_t *entities_of(const struct check_report *report)
{
    json_t *entities = json_array();

    FOR_EACH(gpu, report->gpus) {
        if (!gpu->gpu.known)
            continue;
        json_t *entity = json_pack("{sI}", "entity_id", (json_int_t)gpu->gpu.value);
        if (gpu->device_id.known)
            json_object_set_new(entity, "device_id",
                                json_sprintf("%04" PRIx64, (uint64_t)gpu->device_id.value));
        if (gpu->serial[0] != '\0')
            json_object_set_new(entity, "serial_num", json_text(gpu->serial));
        json_array_append_new(entities, entity);
    }
    return json_pack("[{so ss si}]", "entities", entities, "entity_group", "GPU", "entity_group_id",
                     1);
}

static json_t *document_of(const struct diag_run *run)
{
    json_t *document =
        json_pack("{so so}", ROOT, root_of(run, false), ROOT_IN_3, root_of(run, true));

    if (run->tests.count > 0)
        json_object_update_new(
            document, json_pack("{so s{so? ss}}", "entity_groups", entities_of(run->report),
                                "metadata", "Driver Version Detected",
                                json_text(run->report->driver), "version", DCGM_INTERFACE_VERSION));
    return document;
}

void diag_print_json(const struct diag_run *run)
{
    print_json_document(document_of(run));
}

void diag_print_json_error(const char *text)
{
    diag_print_json(&(struct diag_run){.error = text});
}

void diag_print_json_iterations(const struct diag_run *runs, size_t count, const char *warning)
{
    json_t *document = json_pack("{ss ss*}", "Overall Result", warning == NULL ? "Pass" : "Fail",
                                 "Warning", warning);

    for (size_t i = 0; i < count; i++)
        append(document, "iterations", document_of(&runs[i]));
    print_json_document(document);
}
