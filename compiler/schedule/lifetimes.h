/* When each buffer of the workspace is in use. */
#pragma once

#include "schedule/program.h"

typedef struct Lifetime {
    Buffer *buffer;
    int first, last; /* statements, counted from 1 */
    int64_t bytes;   /* left to the caller */
} Lifetime;
typedef LIST(Lifetime *) LifetimeList;

typedef struct Moment {
    const Statement *kernel;
    int clock;     /* as lifetimes count */
    int64_t bytes; /* of the workspace that are in use */
} Moment;
typedef LIST(Moment) MomentList;

typedef struct Timeline {
    LifetimeList lifetimes;
    MomentList kernels; /* in running order */
} Timeline;

/* The kernel during which most of the workspace is in use. */
typedef struct Peak {
    int64_t bytes;
    int kernel; /* counted from 1 in running order; 0 if no kernel uses the workspace */
    TextList origins;
} Peak;

LifetimeList find_lifetimes(const Program *program);
Timeline find_timeline(const Program *program, const int64_t *dimensions);
Peak find_peak(const Program *program, const int64_t *dimensions);

static inline Expression *bytes_of(const Buffer *buffer) { return times(buffer->count, type_info[buffer->type].size); }
