/* Listens to a stream of feature frames, and names the word in the last second five times a second. */
#include "model.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { COEFFICIENTS = 10, WINDOW_FRAMES = MODEL_INPUT_1_COUNT / COEFFICIENTS, FRAMES_PER_CALL = 10 };

static const char *const words[MODEL_IDENTITY_COUNT] = {"down",  "go",   "left", "no",  "off",     "on",
                                                        "right", "stop", "up",   "yes", "silence", "unknown"};
static unsigned char workspace[MODEL_WORKSPACE_SIZE];
static int8_t window[WINDOW_FRAMES][COEFFICIENTS], scores[MODEL_IDENTITY_COUNT];

/* On a real board, the microphone and an MFCC front end take the place of the file. */
static int read_frame(FILE *source, int8_t *frame) {
    for (int i = 0; i < COEFFICIENTS; i++) {
        float value;
        if (fscanf(source, "%f", &value) != 1)
            return 0;
        frame[i] = (int8_t)fminf(fmaxf(rintf(value / MODEL_INPUT_1_SCALE) + MODEL_INPUT_1_ZERO_POINT, -128), 127);
    }
    return 1;
}

static int spot(int frame) {
    int status = model_run(workspace, sizeof workspace, (const int8_t *)window, scores), best = 0;
    if (status != MODEL_OK) {
        fprintf(stderr, "%s\n", model_status_text(status));
        return 0;
    }
    for (int i = 1; i < MODEL_IDENTITY_COUNT; i++)
        if (scores[i] > scores[best])
            best = i;
    printf("frame %d: %s, %d%%\n", frame, words[best],
           (int)((float)(scores[best] - MODEL_IDENTITY_ZERO_POINT) * MODEL_IDENTITY_SCALE * 100));
    return 1;
}

int main(int count, char **arguments) {
    FILE *source = count == 2 ? fopen(arguments[1], "r") : NULL;
    if (!source) {
        fputs("expected a readable file of frames, with no space in its path\n", stderr);
        return 2;
    }
    for (int frame = 1; read_frame(source, window[WINDOW_FRAMES - 1]); frame++) {
        if (frame >= WINDOW_FRAMES && (frame - WINDOW_FRAMES) % FRAMES_PER_CALL == 0 && !spot(frame))
            return 1;
        memmove(window[0], window[1], sizeof window - sizeof window[0]);
    }
    if (!feof(source))
        fputs("the frames hold something that is not a number\n", stderr);
    return !feof(source);
}
