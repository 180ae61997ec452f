/* Seeded values that suit a model's inputs. */
#pragma once

#include "cli/landmarks.h"
#include "cli/trial.h"

/* What one input is drawn from. */
typedef struct Palette {
    bool is_mask;
    bool is_table;           /* the shapes of a sequence, which are not drawn */
    bool is_keys;            /* of a map, so no two are equal */
    int64_t limit;           /* integers that could be indices stay below this */
    TextList words;          /* for text: the model's own, and a few more */
    ExpressionList compared; /* the constants that the model compares it with */
    Landmarks landmarks;
} Palette;

/* One for each input. Integers begin as 0 and 1, which suit indices and masks alike. */
Palette *palettes_for(const Graph *graph);
/* Raises the limits as far as the reference accepts them in a trial that is known to work. */
void widen_palettes(Palette *palettes, const Trial *working, Reference *reference);
/* Draws the inputs that the trial lacks, and says whether all fit the model. Successive rounds differ in style. */
bool draw_inputs(Trial *trial, const Graph *graph, const Palette *palettes, int round, GRand *generator);
