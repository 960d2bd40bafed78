/* The paragraphs of doctor's report. */
#pragma once

#include "model/documents/common.h"

/* Prints one, made safe and wrapped at spaces; later lines hang by two columns. */
void say(int indent, const char *format, ...) PRINTF_LIKE(2, 3);

/* The cause, and then the remedy. */
void say_reason(int indent, const struct doc_reason *reason);
