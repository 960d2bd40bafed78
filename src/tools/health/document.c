#include "tools/health/document.h"

#include "outputs/status/card_names.h"

static enum health_level keep_named(doc_cards *cards, const scalar_array *names)
{
    enum health_level level = HEALTH_WELL;
    size_t kept = 0;

    FOR_EACH(card, *cards) {
        if (!card_is_among(card, names))
            continue;
        level = health_worse(level, card->health.level);
        cards->items[kept++] = *card;
    }
    cards->count = kept;
    return level;
}

static bool has_named(const doc_cards *cards, const char *name)
{
    FOR_EACH(card, *cards) {
        if (card_is_named(card, name))
            return true;
    }
    return false;
}

const char *document_select(struct doc_health *health, const scalar_array *names)
{
    struct doc_node_health *node = &health->node;

    node->level =
        health_worse(keep_named(&health->gpus, names), keep_named(&node->unlisted, names));
    node->gpus_expected = (unsigned)(health->gpus.count + node->unlisted.count);
    FOR_EACH(name, *names) {
        if (!has_named(&health->gpus, name->text) && !has_named(&node->unlisted, name->text))
            return name->text;
    }
    return NULL;
}

struct doc_health_check document_with_limits(struct arena *arena, const struct doc_health *health,
                                             bool has_engine)
{
    bool reads_log = health->node.reads_kernel_log;
    const struct {
        bool applies;
        const char *text;
    } limits[] = {
        {!has_engine,
         "No engine is running, so error counts and slowdowns were watched only for a moment."},
        {!has_engine && !reads_log,
         "The kernel log was not read, so Xids that came while no engine ran are not known."},
        {has_engine && !reads_log,
         "The kernel log is not read, so Xids are known only while NVML is listened to."},
        {!health->node.has_state_folder,
         "No state folder is in use, so incidents and GPUs from before are not known."},
    };
    struct doc_health_check check = {.health = *health, .engine = has_engine};

    for (size_t i = 0; i < ARRAY_LEN(limits); i++) {
        if (limits[i].applies)
            *ARRAY_ADD(arena, &check.not_seen) = limits[i].text;
    }
    return check;
}
