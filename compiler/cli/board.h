/* The emulated boards on which verify and bench run code for a microcontroller. */
#pragma once

#include "cli/harness.h"

typedef struct Footprint {
    int64_t code, constants; /* bytes, with what the model takes from the C library */
} Footprint;

/* NULL unless the target is a microcontroller. */
const Board *board_for(const Target *target);
const char *board_name(const Board *board);
/* Refuses, naming the packages, unless the compiler and the emulator are there. */
void board_require_tools(const VerifyOptions *options);
/* Refuses unless the weights fit together with so many bytes of workspace and arguments. */
void board_require_room(const Board *board, const Program *program, double bytes);
/* The part of the harness that counts instructions. */
const char *board_counting_text(const Board *board, int kernel_count);
/* Builds the harness and runs it. */
void board_execute(const Harness *harness);
/* Of a model that has been executed. */
Footprint board_footprint(const Harness *harness);
