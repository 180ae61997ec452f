/* Each test file is a program of its own, and defines this function. */
#pragma once

#include <check.h>

void add_tests(TCase *tests);
