/* The files that a model is made of. They stay mapped, so that external weights are read where they lie. */
#pragma once

#include "base/arena.h"

#include <protobuf-c/protobuf-c.h>

typedef struct Bytes {
    const unsigned char *data;
    size_t size;
} Bytes;

typedef struct Mapped Mapped;
typedef struct Files {
    TextList paths; /* the first file, then its external data */
    LIST(Bytes *) contents;
    LIST(Mapped *) distinct;
} Files;

/* Maps a file, unless it is mapped already, or refuses it. */
Bytes files_read(Files *files, const char *path);
/* The same for a path that the first file names. It must not lead out of that file's folder. */
Bytes files_read_external(Files *files, const char *location);
/* The SHA-256 of all of them. Their pages are given back. */
const char *files_digest(const Files *files);
/* Gives back the pages that have been read. They come in again if they are needed. */
void files_rest(const Files *files);

/* Unpacks into the arena. Returns NULL if the bytes are not such a message, and refuses one that is past the limits. */
void *unpack(const ProtobufCMessageDescriptor *descriptor, Bytes bytes);
/* What a file that holds no model appears to be, as the end of a sentence that starts with its name. */
const char *describe_foreign_file(Bytes bytes);
