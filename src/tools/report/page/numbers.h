/* Many numbers for the page's script: little-endian doubles, deflated, in a base64 string. */
#pragma once

#include <stdio.h>

struct number_writer *numbers_begin(FILE *to);
void numbers_add(struct number_writer *writer, double number);
void numbers_end(struct number_writer *writer); /* it frees the writer */
