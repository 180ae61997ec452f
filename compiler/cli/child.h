/* A copy of this process, for work whose crash or refusal must not end the command. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

typedef struct Child {
    pid_t id;
    FILE *questions, *answers;
} Child;

typedef void ChildJob(FILE *questions, FILE *answers, const void *context);

/* The job sees all memory as it is now. If the child ends early, `answers` reaches its end. */
Child child_start(ChildJob *job, const void *context);
/* Closes both streams, and waits for it. */
void child_finish(Child child);
