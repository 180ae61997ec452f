/* NVRTC's wrapper keeps each source under the hash of what it became, which is how the driver finds it. */
#pragma once

#include <elf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline unsigned long long hash_bytes(const char *bytes, size_t size) {
    unsigned long long hash = 0xcbf29ce484222325;
    while (size--)
        hash = (hash ^ (unsigned char)*bytes++) * 0x100000001b3;
    return hash;
}

/* An image is PTX, which is text, or machine code, which is ELF. */
static inline void source_path(const char *image, char path[PATH_MAX]) {
    size_t size = strlen(image);
    if (!strncmp(image, ELFMAG, SELFMAG)) {
        Elf64_Ehdr header;
        memcpy(&header, image, sizeof header);
        size = header.e_shoff;
    }
    snprintf(path, PATH_MAX, "%s/%016llx.cu", getenv("CUDA_STAND_IN_SOURCES"), hash_bytes(image, size));
}
