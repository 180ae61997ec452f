/* A serverless function that reads one digit with the network that onnxcc compiled from models/digits.onnx. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "digits.h"
#include "lambda.h"

static const char *skip_space(const char *text) { return text + strspn(text, " \t\r\n"); }

static bool read_image(const char *json, float *image) {
    for (int i = 0; i < DIGITS_IMAGE_COUNT; i++) {
        json = skip_space(json);
        if (*json++ != (i ? ',' : '['))
            return false;
        char *end;
        image[i] = strtof(json, &end);
        if (end == json || !(image[i] >= 0 && image[i] <= 1))
            return false;
        json = end;
    }
    json = skip_space(json);
    return *json == ']' && !*skip_space(json + 1);
}

static void respond(const float *probabilities) {
    char json[512], *end = json;
    int best = 0;
    for (int digit = 0; digit < DIGITS_PROBABILITIES_COUNT; digit++) {
        end += sprintf(end, "%s%.9g", digit ? ", " : "{\"probabilities\": [", (double)probabilities[digit]);
        if (probabilities[digit] > probabilities[best])
            best = digit;
    }
    sprintf(end, "], \"digit\": %d}", best);
    lambda_respond(json);
}

int main(void) {
    static unsigned char workspace[DIGITS_WORKSPACE_SIZE];
    float image[DIGITS_IMAGE_COUNT], probabilities[DIGITS_PROBABILITIES_COUNT];
    for (;;) {
        if (!read_image(lambda_next(), image)) {
            lambda_fail("Function.BadRequest", "expected an array of 64 numbers from 0 to 1");
            continue;
        }
        int status = digits_run(workspace, sizeof workspace, image, probabilities);
        if (status == DIGITS_OK)
            respond(probabilities);
        else
            lambda_fail("Function.ModelError", digits_status_text(status));
    }
}
