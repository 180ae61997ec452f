/* The timing loop.
 *
 *     race DIRECTORY answer CONTESTANT        run each feed, and write each output to tensor_N.bin
 *     race DIRECTORY SECONDS CONTESTANT...    take turns, and print each one's median seconds per unit of work
 *
 * DIRECTORY is one that `python -m bench` has prepared. */
#include "race.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { CONTESTANT_COUNT = 8, LEAST_ROUNDS = 7, MAX_SAMPLES = 1 << 20 };

/* A sample is long enough to hide the clock's cost; a turn is short enough that all see the same clock speed. */
static const double SAMPLE_SECONDS = 50e-6, TURN_SECONDS = 10e-3;
/* Idle workers spin for a while, and would take a core from the next contestant. */
enum { PAUSE_MICROSECONDS = 100000, WARM_UP_CALLS = 3 };

typedef struct {
    const Contestant *contestant;
    double units_per_call;
    size_t feed, feed_count;
    long calls_per_sample;
    double *samples;
    size_t sample_count;
} Lane;

/* Any other name is a library of generated C. */
static const Contestant *find_contestant(const char *name) {
    static const Contestant *const built_in[] = {&onnxruntime_contestant, &onnxruntime_signed_contestant,
                                                 &openvino_contestant,    &arithmetic_contestant,
                                                 &bytes_contestant,       &memory_contestant};
    for (size_t index = 0; index < sizeof built_in / sizeof(Contestant *); index++)
        if (strcmp(built_in[index]->name, name) == 0)
            return built_in[index];
    char path[MAX_NAME];
    snprintf(path, sizeof path, "./%s/model.so", name);
    void *library = dlopen(path, RTLD_NOW);
    const Contestant *contestant = library ? dlsym(library, "generated_contestant") : NULL;
    if (!contestant)
        fail(name, dlerror());
    return contestant;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void call_once(Lane *lane) {
    lane->contestant->run(lane->feed);
    if (++lane->feed == lane->feed_count)
        lane->feed = 0;
}

static double time_sample(Lane *lane) {
    double start = now();
    for (long call = 0; call < lane->calls_per_sample; call++)
        call_once(lane);
    return now() - start;
}

static void take_turn(Lane *lane, int threads) {
    if (threads > 1)
        usleep(PAUSE_MICROSECONDS);
    /* Not timed: it refills the caches that the others emptied, and wakes the workers. */
    for (int call = 0; call < (threads > 1 ? WARM_UP_CALLS : 1); call++)
        call_once(lane);
    double start = now();
    do {
        double seconds = time_sample(lane);
        if (seconds < SAMPLE_SECONDS)
            lane->calls_per_sample *= 2;
        else if (lane->sample_count < MAX_SAMPLES)
            lane->samples[lane->sample_count++] = seconds / (double)lane->calls_per_sample;
    } while (now() - start < TURN_SECONDS || lane->sample_count == 0);
}

static int compare_samples(const void *left, const void *right) {
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

static double median(Lane *lane) {
    qsort(lane->samples, lane->sample_count, sizeof *lane->samples, compare_samples);
    return lane->samples[lane->sample_count / 2];
}

static void race(Lane *lanes, int count, int threads, double seconds) {
    for (int index = 0; index < count; index++) {
        lanes[index].calls_per_sample = 1;
        lanes[index].samples = allocate(MAX_SAMPLES * sizeof(double));
    }
    double start = now();
    for (int round = 0; round < LEAST_ROUNDS || now() - start < seconds; round++)
        for (int index = 0; index < count; index++)
            take_turn(&lanes[index], threads);
    for (int index = 0; index < count; index++)
        printf("%s %.6e\n", lanes[index].contestant->name, median(&lanes[index]) / lanes[index].units_per_call);
}

static void answer(const Contestant *contestant, const Course *course) {
    for (size_t feed = 0; feed < course->feed_count; feed++) {
        contestant->run(feed);
        if (contestant->collect)
            contestant->collect();
        write_outputs(course, feed);
    }
}

int main(int argument_count, char **arguments) {
    static Course course;
    static Lane lanes[CONTESTANT_COUNT];
    int count = argument_count - 3;
    if (count < 1 || count > CONTESTANT_COUNT)
        fail("usage", "race DIRECTORY SECONDS|answer CONTESTANT...");
    if (chdir(arguments[1]) != 0)
        fail(arguments[1], strerror(errno));
    read_course(&course);
    read_inputs(&course);
    for (int index = 0; index < count; index++) {
        lanes[index].contestant = find_contestant(arguments[3 + index]);
        lanes[index].feed_count = course.feed_count;
        lanes[index].units_per_call = lanes[index].contestant->open(&course);
    }
    if (strcmp(arguments[2], "answer") == 0) {
        answer(lanes[0].contestant, &course);
    } else {
        race(lanes, count, course.threads, strtod(arguments[2], NULL));
    }
    return 0;
}
