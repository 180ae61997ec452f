/* The size macros and functions, and the order of the dimensions. */
#include "bounded.h"
#include "expect.h"
#include "lying.h"
#include "product.h"
#include "unnamed.h"

#include <stdint.h>

#if defined(PRODUCT_WORKSPACE_SIZE) || defined(PRODUCT_SCORES_COUNT) || defined(BOUNDED_IMAGE_DIM0)
#error "an open size has no macro"
#endif
/* The file declares [1, 1]. */
#if LYING_Y_DIM0 != 3 || LYING_Y_DIM1 != 2 || LYING_Y_COUNT != 6 || LYING_X_COUNT != 3 || LYING_WORKSPACE_SIZE < 1
#error "inference decides the sizes, and the preprocessor can read them"
#endif

int main(void) {
    /* rows, inner, columns: the shared name is one argument. */
    EXPECT(product_left_count(2, 3, 5) == 6 && product_right_count(2, 3, 5) == 15);
    EXPECT(product_scores_count(2, 3, 5) == 10 && product_scores_count(0, 3, 5) == 0);
    EXPECT(product_scores_dim0(2, 3, 5) == 2 && product_scores_dim1(2, 3, 5) == 5);
    EXPECT(product_scores_count(SIZE_MAX, 3, 5) == SIZE_MAX && product_scores_dim1(2, SIZE_MAX, 5) == SIZE_MAX);
    EXPECT(product_workspace_size(2, 3, 5) >= 1 && product_workspace_size(2, 3, 5) < 1 << 20);
    EXPECT(product_workspace_size(SIZE_MAX / 2, 3, 5) == SIZE_MAX);
    EXPECT(product_workspace_size(INT32_MAX, INT32_MAX, INT32_MAX) == SIZE_MAX);

    /* Unnamed dimensions never merge. */
    EXPECT(unnamed_a_count(3, 5, 7, 11, 13) == 3 * 5 * 2 && UNNAMED_A_DIM2 == 2);
    EXPECT(unnamed_b_count(3, 5, 7, 11, 13) == 7 * 11 * 13);
    EXPECT(unnamed_b_count(1, 1, 1 << 22, 1 << 22, 1 << 22) == SIZE_MAX);

    EXPECT(lying_workspace_size() == LYING_WORKSPACE_SIZE);
    for (size_t batch = 1; batch <= 4; batch++)
        EXPECT(bounded_workspace_size(batch) <= BOUNDED_WORKSPACE_SIZE && bounded_scores_count(batch) == batch * 10);
    EXPECT(bounded_workspace_size(0) == SIZE_MAX && bounded_workspace_size(5) == SIZE_MAX);
    EXPECT(bounded_image_count(5) == SIZE_MAX && BOUNDED_IMAGE_DIM3 == 14 && BOUNDED_SCORES_DIM1 == 10);
    return 0;
}
