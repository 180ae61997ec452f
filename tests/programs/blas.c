/* Rows that lie more than an int apart, in memory of which only the touched pages exist. */
#define _DEFAULT_SOURCE
#include "expect.h"
#include "runtime/blas.h"

#include <sys/mman.h>

int main(void) {
    const ptrdiff_t far = (ptrdiff_t)INT32_MAX + 3;
    float *a = mmap(NULL, (size_t)(far + 2) * sizeof *a, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    EXPECT(a != MAP_FAILED);
    a[0] = 1, a[1] = 2, a[far] = 3, a[far + 1] = 4;
    const float b[] = {5, 6, 7, 8};
    float c[] = {NAN, NAN, NAN, NAN};
    onnxcc_sgemm((const void *[]){a, b}, (void *[]){c}, (ptrdiff_t[]){2, 2, 2, far, 1, 2, 1, 2, 1, 0}, NULL);
    EXPECT(c[0] == 19 && c[1] == 22 && c[2] == 43 && c[3] == 50);
    onnxcc_sgemm((const void *[]){b, a}, (void *[]){c}, (ptrdiff_t[]){2, 2, 2, 2, 1, 1, far, 2, 1, 1}, NULL);
    EXPECT(c[0] == 19 + 17 && c[1] == 22 + 39 && c[2] == 43 + 23 && c[3] == 50 + 53);
    return 0;
}
