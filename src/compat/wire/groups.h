/* Groups and field groups as a client names them. These return a dcgmReturn_t. */
#pragma once

#include "compat/wire/call.h"

/*
 * The members that are there now, in the call's arena, for any id including DCGM_GROUP_ALL_*. They
 * include the client's fake entities, which the engine does not know.
 */
int wire_group_members(struct wire_call *call, uint64_t id, entity_refs *out);

/* The GPUs that the members are or belong to, a bit for each. There must be one. */
int wire_group_gpus(struct wire_call *call, uint64_t group, uint32_t *gpus);

/* The service's group. Those of all instances and all entities have none: DCGM_ST_NOT_SUPPORTED. */
int wire_group_find(const struct wire_call *call, uint64_t id, struct group **out);

/* Whether it is the client's to change. The built-in groups are the operators'. */
bool wire_group_is_own(const struct wire_client *client, const struct group *group);

/* Every entity of the kind, by id. */
void wire_list_kind(struct wire_call *call, enum entity_kind kind, entity_refs *out);

typedef ARRAY_OF(const struct field *) wire_fields;
void wire_fields_add(wire_fields *fields, const struct field *field, struct arena *arena);
int wire_field_group_fields(struct wire_call *call, uint64_t id, wire_fields *out);

/* What a connection takes with it when it ends, and the fake members that it has given groups. */
enum wire_belonging_kind {
    BELONGS_GROUP,
    BELONGS_FIELD_GROUP,
    BELONGS_FAKE_MEMBER,
};

struct wire_belonging {
    enum wire_belonging_kind kind;
    int64_t id;
    struct entity_ref member; /* zeroed unless it is a fake member */
};

/* False if it has it already, or does not have it. */
bool wire_belonging_add(struct wire_client *client, struct wire_belonging belonging);
bool wire_belonging_remove(struct wire_client *client, struct wire_belonging belonging);

bool wire_belongs_to(const struct wire_client *client, struct wire_belonging belonging);
bool wire_belongs_to_another(const struct wire_client *client, struct wire_belonging belonging);
void wire_belongings_forget_group(struct wire_client *client, int64_t id);
void wire_belongings_end(struct wire_client *client);
