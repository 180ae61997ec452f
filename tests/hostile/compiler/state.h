/* Goes before each of the compiler's files in the fuzzer's build. It gathers their variables, so that the fuzzer can
   restore them, and lets the fuzzer stand in for the arena. */
#pragma clang section data = "compiler_data" bss = "compiler_zeros"
__attribute__((weak)) void *arena_allocate(__SIZE_TYPE__ count, __SIZE_TYPE__ size);
