/* Reads one handwritten digit with the network that onnxcc compiled from models/digits.onnx. */
#include <stdio.h>

#include "digits.h"

static const char *const drawing[8] = {
    "  ####+ ", //
    "  ++++# ", //
    "     #+ ", //
    "  +####+", //
    "  ++#+  ", //
    "   +#   ", //
    "   #+   ", //
    "  +#    ", //
};

int main(void) {
    static unsigned char workspace[DIGITS_WORKSPACE_SIZE];
    float image[DIGITS_IMAGE_COUNT], probabilities[DIGITS_PROBABILITIES_COUNT];

    for (int row = 0; row < 8; row++) {
        puts(drawing[row]);
        for (int column = 0; column < 8; column++) {
            char ink = drawing[row][column];
            image[row * 8 + column] = ink == '#' ? 1.0f : ink == '+' ? 0.5f : 0.0f;
        }
    }

    int status = digits_run(workspace, sizeof workspace, image, probabilities);
    if (status != DIGITS_OK) {
        fprintf(stderr, "%s\n", digits_status_text(status));
        return 1;
    }

    int best = 0;
    for (int digit = 1; digit < 10; digit++)
        if (probabilities[digit] > probabilities[best])
            best = digit;
    printf("prediction: %d (probability %.3f)\n", best, (double)probabilities[best]);
    return 0;
}
