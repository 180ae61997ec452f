/* Chooses the input of --self-test, and works out its answer. */
#pragma once

#include "emit/self_test.h"
#include "target/target.h"

const SelfTest *prepare_self_test(const Options *options, const Target *target);
