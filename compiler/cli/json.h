/* What --json prints. */
#pragma once

#include "base/arena.h"

#include <jansson.h>

/* Bytes that are not UTF-8 are replaced. NULL becomes null. */
json_t *json_text(const char *text);
json_t *json_texts(TextList texts);
/* JSON has no infinity, so that becomes null. */
json_t *json_amount(double value);
/* Prints it to standard output, and frees it. */
void print_json(json_t *document);
