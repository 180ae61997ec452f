/* Reads what `python -m bench` has prepared in the working directory, and writes the answers there. */
#include "race.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64, MAX_THREADS = 1024 };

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

/* course.txt holds the weight bytes, the threads and the counts of feeds and tensors, then a line for each tensor:
 * type, bytes, rank, shape, name. */
void read_course(Course *course) {
    FILE *file = open_file("course.txt", "r");
    course->weight_bytes = read_number(file, PTRDIFF_MAX);
    course->threads = (int)read_number(file, MAX_THREADS);
    course->feed_count = read_number(file, INT32_MAX);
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
        tensor->data = allocate(tensor->bytes * (index < course->input_count ? course->feed_count : 1));
    }
    fclose(file);
}

/* Each text ends with a NUL. */
static size_t read_texts(char **texts, size_t count, FILE *file) {
    size_t done = 0;
    while (done < count && getdelim(&texts[done], &(size_t){0}, '\0', file) > 0)
        done++;
    return done;
}

void read_inputs(const Course *course) {
    for (int index = 0; index < course->input_count; index++) {
        const Tensor *tensor = &course->tensors[index];
        FILE *file = open_tensor(index, "rb");
        size_t bytes = tensor->bytes * course->feed_count;
        size_t got = tensor->onnx_type == TYPE_STRING
                         ? read_texts((char **)tensor->data, bytes / sizeof(char *), file) * sizeof(char *)
                         : fread(tensor->data, 1, bytes, file);
        if (got != bytes)
            fail(tensor->name, "its file is too short");
        fclose(file);
    }
}

/* A contestant that keeps its texts to itself leaves them null. */
static size_t write_texts(char *const *texts, size_t count, FILE *file) {
    size_t done = 0;
    while (done < count && fprintf(file, "%s%c", texts[done] ? texts[done] : "", '\0') > 0)
        done++;
    return done;
}

void write_outputs(const Course *course, size_t feed) {
    for (int index = course->input_count; index < course->tensor_count; index++) {
        const Tensor *tensor = &course->tensors[index];
        FILE *file = open_tensor(index, feed ? "ab" : "wb");
        size_t written = tensor->onnx_type == TYPE_STRING
                             ? write_texts((char **)tensor->data, tensor->bytes / sizeof(char *), file) * sizeof(char *)
                             : fwrite(tensor->data, 1, tensor->bytes, file);
        if (fclose(file) != 0 || written != tensor->bytes)
            fail(tensor->name, strerror(errno));
    }
}
