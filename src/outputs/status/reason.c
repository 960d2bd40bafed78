#include "outputs/status/reason.h"

#include "outputs/status/advice.h"

struct doc_reason *describe_reason(struct arena *arena, const struct reason *why,
                                   enum source source, const struct gpu *gpu,
                                   const struct field *field)
{
    if (why == NULL)
        return NULL;
    struct doc_reason *reason = arena_alloc(arena, 1, sizeof(*reason));
    *reason = (struct doc_reason){.status = why->status,
                                  .layer = why->layer,
                                  .cause = why->cause,
                                  .code = why->code,
                                  .text = arena_text(arena, why->text),
                                  .remedy = advice_remedy(why, source, gpu, field)};
    return reason;
}
