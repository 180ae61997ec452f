/* Maps files, and keeps a model's external data inside its folder. */
#define _DEFAULT_SOURCE /* NOLINT(bugprone-reserved-identifier): for madvise */
#include "import/file.h"

#include "base/limits.h"
#include "base/refusal.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* Keeps the mappings reachable, so that leak checkers report only real leaks. */
static GSList *mappings;

enum { HASHED_AT_ONCE = 1 << 22 };

struct Mapped {
    Bytes bytes;
    struct stat status;
};

static Bytes add_file(Files *files, const char *path, Bytes *bytes) {
    PUSH(files->paths, path);
    PUSH(files->contents, bytes);
    return *bytes;
}

Bytes files_read(Files *files, const char *path) {
    path = g_intern_string(path);
    int known = INDEXED_POSITION(files->paths, path);
    if (known >= 0)
        return *files->contents.items[known];
    struct stat status;
    if (stat(path, &status) != 0)
        refuse("cannot read %s: %s", path, g_strerror(errno));
    if (!S_ISREG(status.st_mode))
        refuse("cannot read %s: it is %s", path, S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
    /* One file can be named in any number of ways. */
    FOR_EACH (Mapped, file, files->distinct)
        if (file->status.st_dev == status.st_dev && file->status.st_ino == status.st_ino)
            return add_file(files, path, &file->bytes);
    GError *error = NULL;
    GMappedFile *mapping = g_mapped_file_new(path, FALSE, &error);
    if (!mapping)
        refuse("cannot read %s: %s", path, error->message);
    mappings = g_slist_prepend(mappings, mapping);

    Mapped *file = arena_copy(&(Mapped){.status = status}, sizeof *file);
    PUSH(files->distinct, file);
    Bytes *bytes = &file->bytes;
    bytes->size = g_mapped_file_get_length(mapping);
    bytes->data = bytes->size ? (const unsigned char *)g_mapped_file_get_contents(mapping) : NEW(unsigned char);
    allow_for_file(bytes->size);
    return add_file(files, path, bytes);
}

const char *files_digest(const Files *files) {
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    FOR_EACH (Mapped, file, files->distinct)
        for (size_t start = 0; start < file->bytes.size; start += HASHED_AT_ONCE) {
            size_t size = MIN(file->bytes.size - start, HASHED_AT_ONCE);
            g_checksum_update(digest, file->bytes.data + start, (gssize)size);
            madvise((void *)(file->bytes.data + start), size, MADV_DONTNEED);
        }
    return text_copy(g_checksum_get_string(digest));
}

void files_rest(const Files *files) {
    FOR_EACH (Bytes, bytes, files->contents)
        madvise((void *)bytes->data, bytes->size, MADV_DONTNEED);
}

static const char *resolved(const char *path) {
    char *real = realpath(path, NULL);
    if (!real)
        refuse("cannot read the external data file %s: %s", path, g_strerror(errno));
    return text_kept(real);
}

static bool lies_under(const char *path, const char *folder) {
    return g_str_has_prefix(path, g_str_equal(folder, "/") ? folder : arena_format("%s/", folder));
}

Bytes files_read_external(Files *files, const char *location) {
    const char *model = files->paths.items[0], *folder = text_kept(g_path_get_dirname(model));
    /* It is printed as it is, for other tools to read. */
    if (!g_str_equal(text_printable(location), location))
        refuse("the external data path %s holds a character that cannot be printed", location);
    if (g_path_is_absolute(location))
        refuse("the external data path %s is absolute, but must be relative to the model", location);
    const char *path = text_kept(g_build_filename(folder, location, NULL)), *real = resolved(path);
    /* Model caches keep both files as links into another folder. */
    if (!lies_under(real, resolved(folder)) && !lies_under(real, text_kept(g_path_get_dirname(resolved(model)))))
        refuse("the external data file %s lies outside the model's folder", location);
    return files_read(files, path);
}
