/* The tensor graph. A tensor is defined by a formula over its indices, and building one is its shape inference.

   An operator is written as:

       Tuple at = axes_of(shape);
       return graph_map(graph, type, shape, add(load(a, at), load(b, at)));

   Loading from a tensor that only moves elements, or that only computes shapes, gives its formula instead, so such
   tensors vanish as the graph is built. */
#pragma once

#include "base/options.h"
#include "ir/expression.h"
#include "ir/status.h"

typedef struct Region Region;
typedef struct Group Group;
typedef struct Routine Routine;
typedef struct Forest Forest;
typedef LIST(Tensor *) TensorList;

typedef enum TensorKind {
    TENSOR_PARAMETER, /* a model input, or a value that a loop carries */
    TENSOR_CONSTANT,
    TENSOR_COMPUTE, /* `body` at every position, after an optional reduction of `term` */
    TENSOR_SCAN,    /* the running reduction of `body` along `axis` */
    TENSOR_SCATTER, /* operands[0], with `term` written at `target` for every position in `reduction` */
    TENSOR_CONCAT,  /* `operands`, joined along `axis` */
    TENSOR_PAD,     /* operands[0] at `target`, and `body` around it */
    TENSOR_IF,      /* runs regions[0] if `body` holds, else regions[1] */
    TENSOR_LOOP,    /* runs regions[0] while its first parameter holds; `operands` are the first parameters */
    TENSOR_CALL,    /* runs `routine` on `operands`, with the sizes in `target` */
    TENSOR_RESULT,  /* result `axis` of the If, Loop or call in operands[0] */
} TensorKind;

/* Along an axis, `count` positions that lie `spacing` apart share their work. All zeros where none do. */
typedef struct Blocking {
    int count, spacing;
} Blocking;

/* Where a piece of a Concat lies in the outermost of the Concats around it. */
typedef struct Placement {
    Tensor *whole;
    Tuple start;
} Placement;

struct Tensor {
    TensorKind kind;
    Type type;
    Tuple shape;
    Region *region;
    TextList origins; /* the ONNX nodes it came from */
    uint64_t hash;

    Expression *scale, *zero_point; /* constants, where its integers are known to stand for reals */
    Tensor *logits, *addends;       /* of a softmax, and of a sum: their rows run along the axes in the next mask */
    uint32_t row_axes;

    bool is_constant;     /* known at compile time, though `data` is only filled on demand */
    const void *data;     /* dense and row-major */
    bool was_dropped;     /* its data served another constant and was freed, so it is kept if it is needed again */
    bool is_paid;         /* the steps that compute it have been counted */
    Expression *unfolded; /* of a constant that was folded at once: the body that it came from */

    Expression *body;
    Expression *term;
    Tuple reduction;   /* extents of the reduction axes */
    Operation combine; /* how terms meet; for a scatter, OP_CONSTANT overwrites */
    Expression *guard; /* must hold at every position, or the run ends with `status` */
    Status status;
    Expression *mask; /* where a scatter writes */
    Tuple target;
    int axis;
    int nesting; /* of the Concats and Pads that it is or that it moves */
    TensorList operands;
    Region *regions[2];
    const Routine *routine;
    const Forest *forest; /* whose scores these are */
    TensorList outputs;   /* of a call, needed or not */
    Tensor *updates;      /* of a model's output that is a state: the input whose place it takes after the run */
    const Tuple *held;    /* of an input that is a growing state: the extents that it is laid out at */
    bool is_result;       /* passes between regions, so it is dense and row-major */
    bool is_sparse;       /* of a scatter: it writes a list of entries into a matrix of zeros, each in its own place */
    bool keeps_order;     /* its terms must be combined one by one */
    bool is_kept;         /* a copy made on purpose, which loads must not see through */

    /* Filled by graph_tidy. */
    int number;
    TensorList users;
    unsigned visit; /* tells whether the list being made holds it */
    unsigned seen;  /* by which call */

    /* Filled by the passes. */
    uint8_t order[MAXIMUM_RANK]; /* the axes as stored, outermost first */
    Tensor *host;                /* whose storage it is computed into, as an operand or as the same elements */
    Placement *placement;        /* if that is a Concat */
    Tensor *overwrites;          /* a tensor that ends as this one is computed, and whose room it takes */
    int64_t urgency;             /* of the tensors that one reads, the more urgent run first */
    Group *group;
    Blocking *blocks;     /* for each axis, or NULL */
    int plane_axes;       /* the first in stored order, if kernels work on all the planes along them at once */
    bool is_widened;      /* its elements are uint8, though its type is wider */
    bool has_dots;        /* the last reduction axis is what one instruction multiplies */
    bool uses_blas;       /* a product that cblas_sgemm computes, whole and on threads of its own */
    bool stacks_data;     /* which there runs down a window, in place of along memory */
    int cut_axis;         /* 1 more than the axis along which threads share it, or 0 */
    Expression *shortcut; /* the finished reduction in fewer steps, wherever that comes out finite */
};

static inline Tuple held_shape(const Tensor *tensor) { return tensor->held ? *tensor->held : tensor->shape; }

/* The rows of a group's member that one step needs. For rows `first` to `last` of the sink, they run from
   `scale * first + low` to `scale * last + high`. The step computes those that the step before has not. */
typedef struct Strip {
    int batch_axis, axis;
    int64_t scale, low, high;
    int64_t reach; /* like `low`, but for a first step, which finds nothing kept */
} Strip;

/* Like `low`, for the rows that are computed. */
static inline int64_t first_new_row(Strip strip) { return MAX(strip.low, strip.high - strip.scale + 1); }

/* Tensors computed under one loop, a strip of rows at a time. Only the sink is ever stored whole. */
struct Group {
    Tensor *sink;
    TensorList members; /* in running order, so the sink is last */
    Strip *strips;      /* one for each member */
    bool by_batch;      /* an outer loop takes one item of the batch at a time */
    int64_t rows;       /* of the sink, per step */
    int64_t lead;       /* the first step starts this far above the sink, so that the other members get ahead */
    int (*row_axes)[MAXIMUM_RANK]; /* on a GPU, in place of strips: the sink's axis that each member's axis is, or -1 */
    bool saves_ram;                /* it was formed for that, and not for the caches */
};

/* A list of tensors that run together: the model, a branch or a loop body. It may read the regions around it. */
struct Region {
    Region *parent;
    int number;
    Expression *holds; /* in a branch: what is true there */
    TensorList parameters;
    TensorList results; /* of a loop: the next parameters, then the values to collect */
    TensorList checks;  /* guards that must run although nothing reads them */
    TensorList tensors; /* filled by graph_tidy: all that is needed, in running order */
};

/* An input or output as ONNX sees it. It stands for `count` tensors from `first` on: the data, then a sequence's table
   of shapes or a map's keys, then an optional's flag. */
typedef struct Port {
    const char *name;
    int position; /* in the file's own list, or -1 */
    int first, count;
    bool is_sequence, is_optional, is_map;
    Tensor *labels; /* of a sequence of maps, which is a matrix: the constant key of each column */
    Tuple element;  /* of an input sequence: the declared shape, with NULL where it is open; rank -1 if there is none */
} Port;
typedef LIST(Port *) PortList;

/* An output of one of the model's own nodes. */
typedef struct Computed {
    const char *name, *node;
    bool is_tensor;
} Computed;

/* A value at which the model's behaviour changes, such as a threshold or a category, in one column of a tensor. */
typedef struct Landmark {
    Tensor *tensor;
    int column; /* along the last axis */
    Type type;
    Scalar value;
} Landmark;
enum { ANY_COLUMN = -1 };

typedef struct Graph {
    const Options *options;
    Region *main; /* its parameters and results are the model's inputs and outputs */
    TextList input_names, output_names;
    PortList input_ports, output_ports;
    LIST(Computed *) computed; /* those that are needed and not constant, in running order */
    ExpressionList dimensions; /* the open ones, in argument order */
    const char *digest;        /* SHA-256 of the model file and its external data */
    TextList files;            /* the model file, then its external data */
    const void *stored;        /* the file's ModelProto, for reports */
    const void *scope;         /* and its nodes as they were resolved */
    bool takes_seed;
    TextList operators;       /* the operator of each ONNX node */
    LIST(Landmark) landmarks; /* for verify; the passes do not keep them up */

    /* For --max-ram. */
    int64_t ram_aim;      /* bytes of buffers that the groups are chosen for; 0 leaves that to the goal */
    int64_t ram_estimate; /* what the chosen groups need, if no gaps are left between buffers */
    bool spares_ram;      /* the passes make no rewrite that buys speed with RAM */

    /* While building. */
    Region *current;
    const char *origin;     /* the ONNX node being built, or NULL */
    int64_t capacity;       /* room for a size of that node which nothing bounds */
    bool is_capacity_given; /* by an option, rather than by default */
    Expression *undecided;  /* the condition of an If that has just been refused for its branches' ranks */
    int region_count;
    GHashTable *known;      /* tensors by structure, so that equal ones are built once */
    LIST(Tensor **) tidied; /* what graph_tidy has returned in this pass */
} Graph;

Graph *graph_new(const Options *options);
/* Refuses more inputs, outputs or open dimensions than a C function should take. */
void check_argument_count(int count, const char *kind);
Tensor *graph_input(Graph *graph, const char *name, Type type, Tuple shape);
void graph_output(Graph *graph, const char *name, Tensor *tensor);

/* Lays out a state at its bound, along the axes in the mask. */
void graph_hold_state(Tensor *input, uint32_t growing_axes);
/* Makes the newest output the next value of that input. */
void graph_update_state(Graph *graph, Tensor *input);
/* A uint64 made from the caller's seed, which differs in each pass of the loops around it. */
Expression *graph_seed(Graph *graph);
/* A capacity after --capacity-factor. */
int64_t graph_scaled_capacity(const Graph *graph, int64_t capacity);
int64_t graph_text_capacity(const Graph *graph);
/* The first open dimension that has no upper bound, or NULL. */
Expression *unbounded_dimension(const Graph *graph);

/* Keeps `data`, which must be aligned to its elements. Elements narrower than a byte take a byte each. */
Tensor *graph_constant(Graph *graph, Type type, Tuple shape, const void *data);
/* `body` uses axes_of(shape), and is converted to `type`. */
Tensor *graph_map(Graph *graph, Type type, Tuple shape, Expression *body);
/* The same, but the run ends with `status` unless `guard` holds at every position. Whatever reads the result may rely
   on the guard. */
Tensor *graph_guarded_map(Graph *graph, Type type, Tuple shape, Expression *body, Expression *guard, Status status);
/* `term` also uses reduction_axes_of(extents). It accumulates in the term's type. */
Tensor *graph_reduce(Graph *graph, Type type, Tuple shape, Operation combine, Tuple extents, Expression *term);
/* The sum of one factor alone, for each element of the product. */
Expression *sum_of_factor(Graph *graph, const Tensor *product, Expression *value);
/* Element i is body[0] combined with everything up to body[i]. */
Tensor *graph_scan(Graph *graph, Type type, Tuple shape, Operation combine, int along, Expression *body);
/* `target`, `value` and `mask` use reduction_axes_of(extents), which are visited in row-major order. The target must
   be in range wherever the mask holds. */
Tensor *graph_scatter(Graph *graph, Tensor *base, Operation combine, Tuple extents, Tuple target, Expression *value,
                      Expression *mask);
/* The caller has made sure that the other extents agree. */
Tensor *graph_concat(Graph *graph, TensorList pieces, int along);
/* Neither margin may be negative. `fill` is a scalar formula. */
Tensor *graph_pad(Graph *graph, Tensor *tensor, Tuple before, Tuple after, Expression *fill);
/* A vector of the given values. */
Tensor *graph_vector(Graph *graph, Type type, int count, Expression *const *values);
/* A vector of each value of a type of 8 or 16 bits, in rising order. It is stored, so that tables made from it fold
 * like weights. */
Tensor *graph_every_value(Graph *graph, Type type);
Tensor *graph_reshape(Graph *graph, Tensor *tensor, Tuple shape);

/* Refuses with the message if the condition is known to fail; otherwise checks it at run time where it must. */
void graph_require(Graph *graph, Expression *condition, Status status, const char *format, ...) G_GNUC_PRINTF(4, 5);
/* Makes any index formula usable as an extent. One that reads data becomes a found size, which is checked at run
   time against `bound`, or if that is NULL against a derived bound or else the capacity. */
Expression *graph_extent(Graph *graph, Expression *value, Expression *bound);

/* The index must be in range. The value has the type that the tensor's elements are computed as. */
Expression *load(Tensor *tensor, Tuple index);
/* Element `position` in row-major order: a constant or a formula of the dimensions where it can be known. */
Expression *tensor_element(Tensor *tensor, int64_t position);
/* The number of elements, or -1 unless it is fixed. */
int64_t tensor_count(const Tensor *tensor);
