/* Looking up a group or a field group, which then lasts for the verb. Both return an outcome. */
#pragma once

#include "compat/dcgmi/verb.h"

int group_find(struct invocation *run, int64_t id, const struct doc_group **group);
int fieldgroup_find(struct invocation *run, int64_t id, const struct doc_field_group **fieldgroup);
