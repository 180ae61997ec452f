/* Which room is taken when. Finding a gap takes time in the logarithm of the buffers, not in their number. */
#pragma once

#include "schedule/lifetimes.h"

typedef struct Period Period;
typedef struct Occupancy {
    Period *periods;
    int end; /* the last moment of any lifetime */
} Occupancy;

Occupancy occupancy_begin(int end);
void occupancy_end(Occupancy occupancy);
/* The lowest offset, from this one on, at which so much is free throughout the lifetime. */
int64_t lowest_gap(Occupancy occupancy, const Lifetime *lifetime, int64_t offset, int64_t size);
void occupy(Occupancy occupancy, const Lifetime *lifetime, int64_t offset, int64_t size);
