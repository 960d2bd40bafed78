#include "services/groups/lasting_name.h"

#include <stdio.h>
#include <string.h>

static const char *uuid_of(const struct entity *entity)
{
    return entity->ref.kind == ENTITY_GPU || entity->ref.kind == ENTITY_LINK
               ? entity->gpu->monitor.identity.uuid
               : entity_uuid(entity);
}

static unsigned link_of(const struct entity *entity)
{
    return entity->ref.kind == ENTITY_LINK ? entity->number : 0;
}

struct lasting_name lasting_name_of(const struct entity *entity)
{
    struct lasting_name name = {entity->ref.kind, .link = link_of(entity)};

    TEXT_COPY(name.uuid, uuid_of(entity));
    TEXT_COPY(name.profile, entity_profile(entity));
    return name;
}

bool lasting_name_equal(const struct lasting_name *a, const struct lasting_name *b)
{
    return a->kind == b->kind && a->link == b->link && strcmp(a->uuid, b->uuid) == 0 &&
           strcmp(a->profile, b->profile) == 0;
}

bool lasting_name_is_of(const struct lasting_name *name, const struct entity *entity)
{
    return name->kind == entity->ref.kind && name->link == link_of(entity) &&
           strcmp(name->uuid, uuid_of(entity)) == 0 &&
           strncmp(name->profile, entity_profile(entity), sizeof(name->profile) - 1) == 0;
}

const struct entity *lasting_name_find(const struct engine *engine, const struct lasting_name *name)
{
    FOR_EACH_GPU(gpu, engine) {
        FOR_EACH_WITHIN(entity, &gpu->entity) {
            if (lasting_name_is_of(name, entity))
                return entity;
            if (name->kind == ENTITY_GPU)
                break;
        }
    }
    return NULL;
}

struct lasting_title lasting_name_title(const struct lasting_name *name)
{
    const char *noun = entity_kind_row(name->kind)->noun;
    struct lasting_title title;

    if (name->kind == ENTITY_GPU)
        TEXT_COPY(title.text, name->uuid);
    else if (name->kind == ENTITY_LINK)
        snprintf(title.text, sizeof(title.text), "%s %u of %s", noun, name->link, name->uuid);
    else
        snprintf(title.text, sizeof(title.text), "%s %s (%s)", noun, name->uuid, name->profile);
    return title;
}
