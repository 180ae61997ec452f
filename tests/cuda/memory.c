#include "memory.h"

#include "stand_in.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { GUARD = 1 << 20, PAGE = 4096, ALIGNMENT = 256 };

typedef struct Allocation {
    struct Allocation *next;
    char *pages, *start;
    size_t size, page_bytes;
    Space space;
} Allocation;

static Allocation *allocations;
static unsigned long loads, loaded_bytes;

/* AddressSanitizer comes in late, so that the rest of a command runs at full speed. */
static void tell_sanitizer(const char *function, void *start, size_t size) {
    if (!getenv("CUDA_STAND_IN_SANITIZER"))
        return;
    void *library = dlopen(getenv("CUDA_STAND_IN_SANITIZER"), RTLD_NOW);
    if (!library)
        stand_in_fault("%s", dlerror());
    ((void (*)(void))dlsym(library, "__asan_init"))();
    ((void (*)(void *, size_t))dlsym(library, function))(start, size);
}

void *memory_allocate(size_t size, Space space) {
    size_t page_bytes = (size + PAGE - 1) / PAGE * PAGE;
    char *mapping = mmap(NULL, GUARD + page_bytes + GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return NULL;
    char *pages = mapping + GUARD, *start = pages + (page_bytes - size) / ALIGNMENT * ALIGNMENT;
    mprotect(pages, page_bytes, PROT_READ | PROT_WRITE);
    memset(pages, -1, page_bytes);
    if (space == DEVICE)
        mprotect(pages, page_bytes, PROT_NONE);
    tell_sanitizer("__asan_poison_memory_region", pages, page_bytes);
    tell_sanitizer("__asan_unpoison_memory_region", start, size);
    Allocation *allocation = malloc(sizeof *allocation);
    *allocation = (Allocation){allocations, pages, start, size, page_bytes, space};
    allocations = allocation;
    return start;
}

void memory_free(void *start, Space space) {
    Allocation **link = &allocations;
    while (*link && (*link)->start != start)
        link = &(*link)->next;
    Allocation *allocation = *link;
    if (!allocation || allocation->space != space)
        stand_in_fault("freeing %p, which was not allocated that way", start);
    /* The addresses stay taken, so that a later use faults. */
    mprotect(allocation->pages, allocation->page_bytes, PROT_NONE);
    madvise(allocation->pages, allocation->page_bytes, MADV_DONTNEED);
    *link = allocation->next;
    free(allocation);
}

Space memory_space(const void *start, size_t size) {
    for (const Allocation *allocation = allocations; allocation; allocation = allocation->next) {
        size_t offset = (size_t)start - (size_t)allocation->start;
        if (offset > allocation->size)
            continue;
        if (size > allocation->size - offset)
            stand_in_fault("%zu bytes at offset %zu of an allocation of %zu", size, offset, allocation->size);
        return allocation->space;
    }
    return PAGEABLE;
}

void memory_open(bool open) {
    for (const Allocation *allocation = allocations; allocation; allocation = allocation->next)
        if (allocation->space == DEVICE)
            mprotect(allocation->pages, allocation->page_bytes, open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

void stand_in_check_pointer(const void *pointer) {
    if (pointer && memory_space(pointer, 0) == PAGEABLE)
        stand_in_fault("a kernel is given %p, which the device cannot reach", pointer);
}

void stand_in_count_load(const void *start, size_t size) {
    if (memory_space(start, size) != PAGEABLE) {
        loads++;
        loaded_bytes += size;
    }
}

void memory_report_loads(const char *kernel) {
    if (loads)
        fprintf(stderr, "stand-in: %s made %lu global loads of %lu bytes\n", kernel, loads, loaded_bytes);
    loads = loaded_bytes = 0;
}
