/* A whole program around one contestant, which the build names: it reads the inputs, answers once and ends. */
#include "race.h"

#ifndef CONTESTANT
#define CONTESTANT generated_contestant
#endif

int main(void) {
    static Course course;
    read_course(&course);
    read_inputs(&course);
    CONTESTANT.open(&course);
    CONTESTANT.run(0);
    return 0;
}
