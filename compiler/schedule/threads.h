/* How work is divided among threads. Parts are boxes of a tensor's elements, never of a reduction, so the number of
   threads changes no result. */
#pragma once

#include "schedule/kernel.h"

/* About how many cycles one core takes. */
double typical_cycles(const Tensor *tensor);
/* Whether it can run inside a team of threads: it is a kernel or a group, and neither fails nor finds a size. */
bool suits_a_team(Tensor *tensor);
/* Whether so many cycles of work pay for waking a team. */
bool is_worth_a_team(double cycles);
/* As many as that work can keep busy, of the threads that the user allows. */
int thread_count(const Program *program, double cycles);
/* Opens a loop whose passes the team shares, and returns its counter. */
Expression *shared_loop(Block **block, int parts);
/* Returns false, having added nothing, if the tensor is better left to one thread. */
bool schedule_in_parts(Block *block, StorageMap *map, const Variant *variant, Tensor *tensor);
