/* Linked ahead of AddressSanitizer, to let it come into a process that has already started. */
const char *__asan_default_options(void) { // NOLINT(bugprone-reserved-identifier): the sanitizer's name.
    return "exitcode=99:verify_asan_link_order=0:detect_leaks=0";
}
