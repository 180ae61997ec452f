/* Files and folders that vanish when the process ends, be it by a refusal or by a signal. */
#pragma once

#include <stdio.h>

/* A new file in the folder of `path`, so that it can be renamed to it. */
FILE *temporary_file_beside(const char *path, const char **temporary_path);
/* A new folder among the system's temporary files. */
const char *temporary_folder(void);
/* A path in that folder, which anyone may create. */
const char *temporary_path_in(const char *folder, const char *name);

/* In a child process: those made so far are the parent's. */
void forget_temporaries(void);
/* For a process that ends without its exit handlers. */
void remove_temporaries(void);

/* Signals wait from one call to the other. */
void hold_signals(void);
void release_signals(void);

/* Opens a file for writing, or refuses. */
FILE *create_file(const char *path);
/* Refuses with the reason if anything could not be written. Messages call the file `name`. */
void close_written(FILE *file, const char *name);
_Noreturn void refuse_writing(const char *name);
