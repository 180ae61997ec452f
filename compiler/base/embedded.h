/* The files of runtime/ and templates/, built into the compiler so that it needs nothing from the checkout. */
#pragma once

/* Pairs of path and content, ended by NULL. The build generates it. */
extern const char *const embedded_files[];

/* By their path in the repository, such as "templates/entry.c.in". */
const char *embedded_file(const char *path);
/* An embedded file with each @KEY@ replaced. The arguments are pairs of key and text, ended by NULL. The texts are
   not searched for keys. */
const char *embedded_template(const char *path, ...) __attribute__((sentinel));
