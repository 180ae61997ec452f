/* What an ONNX operator is to the compiler: a row in its family's table, and a builder that writes its meaning as
   formulas. The row's signature is checked before the builder runs, so a builder may rely on it. An attribute that the
   builder never asks for is refused afterwards, so none is silently ignored. */
#pragma once

#include "base/refusal.h"
#include "ir/graph.h"

enum { NEWEST_OPSET = 29, ANY_COUNT = INT32_MAX };

/* Sets of element types. */
enum {
    BOOLS = 1 << TYPE_BOOL,
    BYTES = 1 << TYPE_INT8 | 1 << TYPE_UINT8,
    INDICES = 1 << TYPE_INT32 | 1 << TYPE_INT64,
    INTEGERS = BYTES | INDICES | 1 << TYPE_INT16 | 1 << TYPE_UINT16 | 1 << TYPE_UINT32 | 1 << TYPE_UINT64,
    REALS = 1 << TYPE_FLOAT16 | 1 << TYPE_BFLOAT16 | 1 << TYPE_FLOAT | 1 << TYPE_DOUBLE,
    NUMBERS = INTEGERS | REALS,
    STRINGS = 1 << TYPE_STRING,
    SMALL_REALS = (1 << (TYPE_FLOAT4E2M1 + 1)) - (1 << TYPE_FLOAT8E4M3FN),
    SMALL_INTEGERS = 1 << TYPE_INT4 | 1 << TYPE_UINT4 | 1 << TYPE_INT2 | 1 << TYPE_UINT2,
    ALL_TYPES = NUMBERS | BOOLS | STRINGS | SMALL_REALS | SMALL_INTEGERS,
};

typedef struct Node Node;
/* One element of a result, from one element of each input. */
typedef Expression *Formula(Node *node, Expression *const *x);

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fields are in the order in which a row reads best. */
typedef struct Operator {
    const char *name;
    int since; /* the first opset */
    /* A letter for each input. Those marked T share one type out of `types`. The others are each any of: a(ll types),
       b(ool), i(ndices), n(umbers), q (bytes), r(eals), w(hole numbers), v(alues, which may also be sequences or
       optionals). Inputs after | may be absent, and a final * repeats the last letter for the inputs that remain, with
       no gaps. */
    const char *signature;
    unsigned types;
    void (*build)(Node *node);
    Formula *formula;    /* for builders that several rows share */
    Operation operation; /* likewise */
    int outputs;         /* the most, where that is not one */
    int until;           /* the last opset, where that is not the newest */
    const char *domain;  /* NULL is the default domain */
} Operator;

/* The graph that an attribute holds. It may be built any number of times. */
typedef struct Body Body;
struct Body {
    int input_count, output_count;
    const int *declared_ranks; /* of the inputs; 0 where the file does not say */
    TensorList (*build)(Body *body, TensorList inputs);
    int copies; /* its builder sets this where it writes the body out for each of so many items */
};

/* Numbered as in ONNX. */
typedef enum AttributeKind {
    ATTRIBUTE_OTHER,
    ATTRIBUTE_REAL,
    ATTRIBUTE_INTEGER,
    ATTRIBUTE_TEXT,
    ATTRIBUTE_TENSOR,
    ATTRIBUTE_BODY,
    ATTRIBUTE_REALS,
    ATTRIBUTE_INTEGERS,
    ATTRIBUTE_TEXTS,
    ATTRIBUTE_KIND_COUNT
} AttributeKind;

typedef struct Attribute {
    const char *name;
    AttributeKind kind;
    bool was_read;
    bool is_owned; /* no later build needs its values */
    int count;     /* of the values; a single one is a list of one */
    const float *reals;
    const int64_t *integers;
    const char **texts;
    Tensor *tensor;
    Body *body;
} Attribute;

struct Node {
    Graph *graph;
    const Operator *row;
    int opset;
    TensorList inputs;  /* NULL where absent */
    TensorList outputs; /* the builder fills at least those that are wanted */
    const bool *wanted;
    LIST(Attribute *) attributes;
    Type type;                   /* of the inputs marked T */
    const size_t *declared_rank; /* of the first output, or NULL; only for a rank that nothing else decides */
};

/* NULL unless the operator is supported in that opset. The default domain is "". */
const Operator *operator_find(const char *domain, const char *name, int opset);
/* Checks the node against its row and builds it. */
void operator_build(Node *node);
/* The set that a letter of the row's signature stands for. */
unsigned allowed_types(const Operator *row, char letter);
const char *type_names(unsigned types);
/* Every row, as Markdown tables. */
const char *operator_listing(void);

/* From ONNX's number or name for it. Refuses a type that is not supported; `what` is the thing that has it. */
Type element_type(int64_t code, const char *what);
Type element_type_named(const char *name, const char *what);
int element_type_code(Type type);

static inline Tensor *input(const Node *node, int position) {
    return position < node->inputs.count ? node->inputs.items[position] : NULL;
}
static inline bool wants(const Node *node, int position) {
    return position < node->outputs.count && node->wanted[position];
}
static inline void set_output(Node *node, int position, Tensor *tensor) {
    if (position < node->outputs.count)
        node->outputs.items[position] = tensor;
}
/* Makes the first output a map of the type T. */
static inline void output_map(Node *node, Tuple shape, Expression *body) {
    set_output(node, 0, graph_map(node->graph, node->type, shape, body));
}
/* A map that keeps its formula's precision, for the steps inside an operator. */
static inline Tensor *step_map(Node *node, Tuple shape, Expression *body) {
    return graph_map(node->graph, body->type, shape, body);
}
static inline Expression *own_element(Tensor *tensor) { return load(tensor, axes_of(tensor->shape)); }
/* A constant of another expression's type. */
static inline Expression *like(const Expression *other, double value) { return number(other->type, value); }
static inline Type computed_type(Type type) { return type_info[type].computed_as; }

/* Every table in this folder that is defined as `const Operator NAME_operators[]`, then NULL. The build lists them.
   Each ends with a row without a name. */
extern const Operator *const operator_families[];
