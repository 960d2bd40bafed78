/* Reading the records that follow a reply about values. */
#pragma once

#include "compat/wire/client/channel.h"

/*
 * Takes the next record off `rest`. False at the end, and at a record that does not hold together,
 * which leaves `rest->size` above 0. Of a number or a text, only the used bytes are written.
 */
bool wire_record_take(struct wire_rest *rest, dcgmFieldValue_v2 *out);
