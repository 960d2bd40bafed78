/* An incident for people to read. */
#pragma once

#include "model/documents/incident.h"

#include <stdio.h>

void stories_print(const struct doc_incidents *list);
void story_print(const struct doc_story *story);

/* One page that stands alone. It leaves out all that says who ran what. */
void story_write_html(const struct doc_story *story, FILE *to);
