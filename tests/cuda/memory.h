/* Device memory, which the host cannot touch, and pinned memory, which both can. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum { PAGEABLE, PINNED, DEVICE } Space;

void *memory_allocate(size_t size, Space space);
void memory_free(void *start, Space space);
/* A range that runs out of its allocation is a fault. */
Space memory_space(const void *start, size_t size);
/* Device memory is open only while the device works. */
void memory_open(bool open);
/* Prints the loads that were counted since the last report, if there were any. */
void memory_report_loads(const char *kernel);
