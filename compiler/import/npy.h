/* NumPy's file format for one array. */
#pragma once

#include "ir/evaluate.h"

/* Reads the file, or refuses it. */
Array read_npy(const char *path);
