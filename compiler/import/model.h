/* A model between the file and the tensor graph: every name resolved, and the needed nodes in an order that works.
   resolve.c makes it, inputs.c binds the model's inputs, and build.c runs the operators' builders over it. */
#pragma once

#include "import/tensor.h"
#include "ops/operator.h"

typedef struct Scope Scope;
typedef struct Step Step;

/* What a name stands for. */
typedef struct Value {
    const char *name;
    Scope *scope;
    Step *producer;
    const Onnx__TensorProto *initializer;
    int64_t declared_extent; /* the largest that the file states for it */
    bool is_needed;
    Tensor *tensor; /* from the latest time that its scope was built */
} Value;
typedef LIST(Value *) ValueList;

/* An ONNX node. */
struct Step {
    const Onnx__NodeProto *stored;
    const char *name;  /* its own, or else its first output's */
    const char *label; /* its operator and name */
    const Operator *row;
    int opset;
    ValueList inputs, outputs; /* NULL where absent */
    Scope **bodies;            /* for each attribute, the graph that it holds */
    ValueList needs;           /* its inputs, and what its bodies read from outside */

    /* While the steps are put in order. */
    int visited_needs;
    Step *waiting;
    enum { STEP_UNSEEN, STEP_OPEN, STEP_ORDERED } state;
};

typedef struct Model {
    Graph *graph;
    Files files;
    const Onnx__ModelProto *stored;
    GHashTable *values; /* every scope's names */
    TextList produced;  /* the outputs of the needed nodes */
    TextList unsupported, unsupported_places;
} Model;

/* An ONNX graph: the model's own, or one that an attribute holds. */
struct Scope {
    Body body; /* first, so that a Body leads back to its scope */
    Model *model;
    Scope *parent;
    const Onnx__GraphProto *stored;
    ValueList inputs, outputs;
    LIST(const Onnx__ValueInfoProto *) declared_inputs;
    ValueList captured; /* what it reads from the scopes around it */
    LIST(Step *) steps; /* those that the outputs need, in running order */
};

/* Refuses a model that is wired wrongly or uses operators that are not supported. */
Scope *resolve_model(Model *model);
/* Makes the graph's inputs and its open dimensions, as the file and the options describe them. */
TensorList bind_inputs(const Scope *scope);
/* The `build` of every scope's body. */
TensorList build_scope(Body *body, TensorList inputs);

/* NULL where the file does not declare it. */
static inline const Onnx__TensorShapeProto *declared_shape(const Onnx__ValueInfoProto *declared) {
    return declared->type && declared->type->tensor_type ? declared->type->tensor_type->shape : NULL;
}
/* A usage error unless `name` is among `known`. */
void require_known_name(const char *option, const char *kind, const char *name, TextList known);
