/* A model between the file and the tensor graph: every name resolved, and the needed nodes in an order that works.
   resolve.c makes it, inputs.c binds the model's inputs, scope.c and build.c run the operators' builders over it,
   and outputs.c delivers the results. */
#pragma once

#include "import/tensor.h"
#include "ops/container.h"

typedef struct Scope Scope;
typedef struct Step Step;

/* What a name stands for. */
typedef struct Value {
    const char *name;
    Scope *scope;
    Step *producer;
    const Onnx__TensorProto *initializer;
    const Onnx__SparseTensorProto *sparse_initializer;
    int64_t declared_extent;     /* the largest that the file states for it */
    const size_t *declared_rank; /* NULL where the file does not say */
    bool is_needed;
    Tensor *tensor; /* from the latest time that its scope was built */
} Value;
typedef LIST(Value *) ValueList;

/* An attribute, with any reference to a function's own followed. */
typedef struct Setting {
    const char *name;
    const Onnx__AttributeProto *stored;
    Scope *body; /* the graph that it holds */
} Setting;
typedef LIST(Setting *) SettingList;

/* An ONNX node. */
struct Step {
    const Onnx__NodeProto *stored;
    const char *name;  /* its own, or else its first output's */
    const char *label; /* its operator and name */
    const Operator *row;
    Scope *function; /* instead of a row: its own copy of the function that it calls */
    int opset;
    ValueList inputs, outputs; /* NULL where absent */
    SettingList settings;
    ValueList needs;        /* its inputs, and what its bodies read from outside */
    int64_t builds, copies; /* so far, and that the limits allow for */

    /* While the steps are put in order. */
    int visited_needs;
    Step *waiting;
    enum { STEP_UNSEEN, STEP_OPEN, STEP_ORDERED } state;
};

typedef struct Model {
    Graph *graph;
    Files files;
    const Onnx__ModelProto *stored;
    GHashTable *values;     /* every scope's names */
    GHashTable *functions;  /* by domain, name and overload */
    TextList produced;      /* the outputs of the needed nodes */
    int64_t nodes, tensors; /* with every copy of a function or a body */
    int64_t builds;         /* of nodes, so far */
    const Region *watched;  /* the region whose outermost scope is being built */
    int forks;
    TextList unsupported, unsupported_places;
} Model;

typedef struct Call Call;
struct Call {
    const Onnx__FunctionProto *function;
    const Step *step;
    const Call *outer;
};

/* An ONNX graph: the model's own, one that an attribute holds, or one call of a function. */
struct Scope {
    Body body; /* first, so that a Body leads back to its scope */
    Model *model;
    Scope *parent; /* whose names it sees */
    Scope *holder; /* of the node that holds or calls it */
    int depth;
    const Call *call; /* the innermost that it lies in, or NULL */
    ValueList inputs, outputs;
    LIST(const Onnx__ValueInfoProto *) declared_inputs;
    ValueList captured; /* what it reads from the scopes around it */
    LIST(Step *) steps; /* those that the outputs need, in running order */
};

/* Refuses a model that is wired wrongly or uses operators that are not supported. */
Scope *resolve_model(Model *model);
/* Finds the step's opset and its row, or returns the model's function that it calls. Notes it if there is neither. */
const Onnx__FunctionProto *find_operator(const Scope *scope, Step *step);
/* The model's first function with the node's domain, operator and overload, or NULL. */
const Onnx__FunctionProto *function_for(Model *model, const Onnx__NodeProto *node);
/* NULL if the function gives none. */
const Onnx__AttributeProto *default_attribute(const Onnx__FunctionProto *function, const char *name);
/* These refuse a model that is past the limits. */
void check_model_size(Model *model);
void check_nesting(int depth);
/* Counts one more build of the step. */
void count_build(Scope *scope, Step *step);
/* Refuses the model if its own opset is unknown. */
void check_opset(const Scope *scope);
/* Makes the graph's inputs and its open dimensions, as the file and the options describe them. */
TensorList bind_inputs(const Scope *scope);
/* What --bind gives an input of that type: a scalar for one value, else a list or the file's array. NULL if nothing. */
Tensor *bound_value(Model *model, const char *name, Type type);
/* That value in the input's shape. */
Tensor *fitted_value(Graph *graph, Tensor *value, Tuple shape);
/* The names of the graph's outputs or of those that --output asks for, with every next state among them. */
TextList choose_outputs(const Scope *scope, TextList defined);
void deliver_outputs(const Scope *scope, TensorList outputs);
Attribute *read_attribute(Model *model, const Setting *setting, bool is_last_time);
/* NULL for an input that a function's caller has left out. */
Tensor *tensor_of(Value *value);
/* If it is the last time, the step lets go of what the file holds as soon as that is read. */
void build_step(Model *model, Step *step, bool is_last_time);
/* The `build` of every scope's body. */
TensorList build_scope(Body *body, TensorList inputs);

typedef struct Declared {
    bool is_optional, is_sequence;
    Type type;
    Type key_type;                       /* of a map, else TYPE_NONE */
    const Onnx__TensorShapeProto *shape; /* of the tensor or of each in the sequence, or NULL */
} Declared;

/* Refuses a type that is not supported. */
Declared read_declared(const Onnx__TypeProto *type);
/* NULL where the file does not declare it. */
static inline const Onnx__TensorShapeProto *declared_shape(const Onnx__ValueInfoProto *declared) {
    return declared->type && declared->type->tensor_type ? declared->type->tensor_type->shape : NULL;
}
TextList declared_outputs(const Onnx__GraphProto *stored);
TextList names_of(ValueList values);
/* -1 if the list lacks it. */
int position_of(TextList list, const char *text);
/* A usage error unless `name` is among `known`. */
void require_known_name(const char *option, const char *kind, const char *name, TextList known);
