/* After a difference: the first node whose output is not the reference's. */
#pragma once

#include "cli/harness.h"

typedef struct Parting {
    const char *node, *tensor; /* NULL if none was found */
    const char *text;          /* how the tensor differs, or why none was found */
    bool is_one_step;          /* no element of a quantizer's output is farther off */
} Parting;

Parting find_parting(const Harness *harness, const Variant *variant, const Trial *trial);
