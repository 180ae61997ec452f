/* Changes to a model's structure. Each returns the new size, or 0 if the bytes are no model or the result has no room.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

size_t mutate_model(uint8_t *data, size_t size, size_t room, unsigned seed);
/* The second model reads one of the first's outputs. */
size_t join_models(const uint8_t *first, size_t first_size, const uint8_t *second, size_t second_size, uint8_t *out,
                   size_t room, unsigned seed);
