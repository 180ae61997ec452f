/* The timing loop.
 *
 *     race DIRECTORY answer CONTESTANT        run once, and write each output to tensor_N.bin
 *     race DIRECTORY SECONDS CONTESTANT...    take turns, and print each one's median seconds per unit of work
 *
 * DIRECTORY is one that `python -m bench` has prepared. */
#include "race.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { CONTESTANT_COUNT = 5, CACHE_LINE = 64, LEAST_ROUNDS = 7, MAX_SAMPLES = 1 << 20 };

/* A sample is long enough to hide the clock's cost; a turn is short enough that all see the same clock speed. */
static const double SAMPLE_SECONDS = 50e-6, TURN_SECONDS = 10e-3;

typedef struct {
    const Contestant *contestant;
    double units_per_call;
    long calls_per_sample;
    double *samples;
    size_t sample_count;
} Lane;

void fail(const char *subject, const char *reason) {
    fprintf(stderr, "%s: %s\n", subject, reason);
    exit(1);
}

void *allocate(size_t bytes) {
    size_t rounded = (bytes / CACHE_LINE + 1) * CACHE_LINE;
    void *memory = aligned_alloc(CACHE_LINE, rounded);
    if (!memory)
        fail("race", "out of memory");
    return memset(memory, 0, rounded);
}

static FILE *open_file(const char *path, const char *mode) {
    FILE *file = fopen(path, mode);
    if (!file)
        fail(path, strerror(errno));
    return file;
}

static FILE *open_tensor(int index, const char *mode) {
    char path[32];
    snprintf(path, sizeof path, "tensor_%d.bin", index);
    return open_file(path, mode);
}

static int64_t read_number(FILE *file, int64_t most) {
    long long number;
    if (fscanf(file, "%lld", &number) != 1 || number < 0 || number > most)
        fail("course.txt", "a number is missing or out of range");
    return number;
}

/* course.txt holds the weight bytes and the counts, then a line for each tensor: type, bytes, rank, shape, name. */
static void read_course(Course *course) {
    FILE *file = open_file("course.txt", "r");
    course->weight_bytes = read_number(file, PTRDIFF_MAX);
    course->tensor_count = (int)read_number(file, MAX_TENSORS);
    course->input_count = (int)read_number(file, course->tensor_count);
    for (int index = 0; index < course->tensor_count; index++) {
        Tensor *tensor = &course->tensors[index];
        tensor->onnx_type = (int)read_number(file, INT32_MAX);
        tensor->bytes = read_number(file, PTRDIFF_MAX);
        tensor->rank = (int)read_number(file, MAX_RANK);
        for (int axis = 0; axis < tensor->rank; axis++)
            tensor->shape[axis] = read_number(file, INT64_MAX);
        if (fgetc(file) != ' ' || !fgets(tensor->name, MAX_NAME, file))
            fail("course.txt", "a name is missing");
        tensor->name[strcspn(tensor->name, "\n")] = '\0';
        tensor->data = allocate(tensor->bytes);
    }
    fclose(file);
}

static void read_inputs(const Course *course) {
    for (int index = 0; index < course->input_count; index++) {
        const Tensor *tensor = &course->tensors[index];
        FILE *file = open_tensor(index, "rb");
        if (fread(tensor->data, 1, tensor->bytes, file) != tensor->bytes)
            fail(tensor->name, "its file is too short");
        fclose(file);
    }
}

static void write_outputs(const Course *course) {
    for (int index = course->input_count; index < course->tensor_count; index++) {
        const Tensor *tensor = &course->tensors[index];
        FILE *file = open_tensor(index, "wb");
        size_t written = fwrite(tensor->data, 1, tensor->bytes, file);
        if (fclose(file) != 0 || written != tensor->bytes)
            fail(tensor->name, strerror(errno));
    }
}

static const Contestant *find_contestant(const char *name) {
    static const Contestant *const contestants[CONTESTANT_COUNT] = {
        &onnxcc_contestant, &onnxruntime_contestant, &openvino_contestant, &arithmetic_contestant, &memory_contestant};
    for (int index = 0; index < CONTESTANT_COUNT; index++)
        if (strcmp(contestants[index]->name, name) == 0)
            return contestants[index];
    fail(name, "not one of onnxcc, onnxruntime, openvino, arithmetic, memory");
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double time_sample(const Lane *lane) {
    double start = now();
    for (long call = 0; call < lane->calls_per_sample; call++)
        lane->contestant->run();
    return now() - start;
}

static void take_turn(Lane *lane) {
    /* Not timed: it refills the caches that the others emptied. */
    lane->contestant->run();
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

static void race(Lane *lanes, int count, double seconds) {
    for (int index = 0; index < count; index++) {
        lanes[index].calls_per_sample = 1;
        lanes[index].samples = allocate(MAX_SAMPLES * sizeof(double));
    }
    double start = now();
    for (int round = 0; round < LEAST_ROUNDS || now() - start < seconds; round++)
        for (int index = 0; index < count; index++)
            take_turn(&lanes[index]);
    for (int index = 0; index < count; index++)
        printf("%s %.6e\n", lanes[index].contestant->name, median(&lanes[index]) / lanes[index].units_per_call);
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
        lanes[index].units_per_call = lanes[index].contestant->open(&course);
    }
    if (strcmp(arguments[2], "answer") == 0) {
        lanes[0].contestant->run();
        write_outputs(&course);
    } else {
        race(lanes, count, strtod(arguments[2], NULL));
    }
    return 0;
}
