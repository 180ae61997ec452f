/* What the timing loop and its contestants share. */
#ifndef BENCH_RACE_H
#define BENCH_RACE_H

#include <stddef.h>
#include <stdint.h>

enum { MAX_RANK = 16, MAX_TENSORS = 256, MAX_NAME = 512 };

typedef struct {
    char name[MAX_NAME];
    int onnx_type;
    int rank;
    int64_t shape[MAX_RANK];
    size_t bytes;
    void *data;
} Tensor;

/* One model at one size: its inputs, filled, and then its outputs, allocated. Every contestant uses these buffers. */
typedef struct {
    size_t weight_bytes;
    int threads; /* for the peers */
    int input_count;
    int tensor_count;
    Tensor tensors[MAX_TENSORS];
} Course;

/* A process holds one of each contestant, so each keeps its state in its own file. Files are read from the working
 * directory. `open` returns the units of work in one `run`: calls, operations or bytes. */
typedef struct {
    const char *name;
    double (*open)(const Course *course);
    void (*run)(void);
} Contestant;

extern const Contestant generated_contestant, onnxruntime_contestant, openvino_contestant;
extern const Contestant arithmetic_contestant, memory_contestant;

_Noreturn void fail(const char *subject, const char *reason);
/* Zeroed, resident and aligned to a cache line. */
void *allocate(size_t bytes);

void read_course(Course *course);
void read_inputs(const Course *course);
void write_outputs(const Course *course);

#endif
