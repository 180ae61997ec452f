/* What the timing loop and its contestants share. */
#ifndef BENCH_RACE_H
#define BENCH_RACE_H

#include <stddef.h>
#include <stdint.h>

enum { MAX_RANK = 16, MAX_TENSORS = 256, MAX_NAME = 512 };
/* Two values of `onnx_type`. What ZipMap returns has no element type, and is stored as rows of floats. */
enum { TYPE_MAPS = 0, TYPE_STRING = 8 };

typedef struct {
    char name[MAX_NAME];
    int onnx_type;
    int rank;
    int64_t shape[MAX_RANK];
    size_t bytes; /* in one call */
    void *data;   /* of an input, every feed in turn */
} Tensor;

/* One model at one size: its inputs, filled, and then its outputs, allocated. Every contestant uses these buffers. */
typedef struct {
    size_t weight_bytes;
    int threads;       /* for the peers */
    size_t feed_count; /* calls rotate over this many different inputs */
    int input_count;
    int tensor_count;
    Tensor tensors[MAX_TENSORS];
} Course;

/* A process holds one of each contestant, so each keeps its state in its own file. Files are read from the working
 * directory. `open` returns the units of work in one `run`: calls, operations or bytes. `collect` may be
 * null; it brings answers that `run` left elsewhere into the course's buffers, and is not timed. */
typedef struct {
    const char *name;
    double (*open)(const Course *course);
    void (*run)(size_t feed);
    void (*collect)(void);
} Contestant;

extern const Contestant generated_contestant, onnxruntime_contestant, onnxruntime_signed_contestant,
    openvino_contestant;
extern const Contestant arithmetic_contestant, bytes_contestant, memory_contestant;

_Noreturn void fail(const char *subject, const char *reason);
/* Zeroed, resident and aligned to a cache line. */
void *allocate(size_t bytes);

static inline void *feed_data(const Tensor *input, size_t feed) { return (char *)input->data + feed * input->bytes; }

void read_course(Course *course);
void read_inputs(const Course *course);
/* The first feed's outputs start the files, and the others' are appended. */
void write_outputs(const Course *course, size_t feed);

#endif
