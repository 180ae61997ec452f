/* Forks, with a pipe in each direction. */
#include "cli/child.h"

#include "base/refusal.h"
#include "cli/temporary.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

enum { READ_END, WRITE_END };

static FILE *keep_end(const int ends[2], int kept) {
    close(ends[!kept]);
    FILE *file = fdopen(ends[kept], kept == READ_END ? "rb" : "wb");
    if (!file)
        refuse("cannot open a pipe: %s", g_strerror(errno));
    return file;
}

Child child_start(ChildJob *job, const void *context) {
    int questions[2], answers[2];
    fflush(NULL);
    hold_signals();
    pid_t id = pipe(questions) == 0 && pipe(answers) == 0 ? fork() : -1;
    if (id == 0)
        forget_temporaries();
    release_signals();
    if (id < 0)
        refuse("cannot start a process: %s", g_strerror(errno));
    if (id > 0)
        return (Child){id, keep_end(questions, WRITE_END), keep_end(answers, READ_END)};
    job(keep_end(questions, READ_END), keep_end(answers, WRITE_END), context);
    fflush(NULL);
    remove_temporaries();
    _exit(0);
}

void child_finish(Child child) {
    fclose(child.questions);
    fclose(child.answers);
    waitpid(child.id, NULL, 0);
}
