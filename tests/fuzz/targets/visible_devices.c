/* CUDA_VISIBLE_DEVICES, from which a check chooses its GPUs. */
#include "check/internal.h"
#include "surroundings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct doc_instance instance = {.uuid = "MIG-c0"};
    struct doc_gpu listed[] = {
        {.card = {.gpu = {true, 0}, .uuid = "GPU-a0", .name = "A"}},
        {.card = {.gpu = {true, 1}, .uuid = "GPU-b0", .name = "A"}},
        {.card = {.gpu = {true, 2}, .uuid = "", .name = size % 2 ? "A" : "B"},
         .instances = {&instance, 1, 0}}};
    struct gpu_evidence gpus[] = {{.card = listed[0].card, .is_withheld = true},
                                  {.card = listed[1].card},
                                  {.card = listed[2].card},
                                  {.card.uuid = ""}};
    char *text = text_of(data, size);
    struct check_report report = {.error = ""};
    struct checking check = {.request = &(struct check_request){.visible = text},
                             .report = &report,
                             .node.gpus = {gpus, ARRAY_LEN(gpus), 0}};

    if (choose_gpus(&check, &(struct doc_status){.gpus = {listed, ARRAY_LEN(listed), 0}}))
        REQUIRE(gpus[0].is_chosen || gpus[1].is_chosen || gpus[2].is_chosen);
    else
        REQUIRE(report.error[0] != '\0' && is_printable(report.error, ""));
    /* No number counts a GPU that is withheld, and nothing names one that has never answered. */
    REQUIRE(!gpus[0].is_chosen || strcasestr(text, "GPU-a") != NULL);
    REQUIRE(!gpus[3].is_chosen);
    arena_free(&check.arena);
    arena_free(&report.arena);
    free(text);
    return 0;
}
