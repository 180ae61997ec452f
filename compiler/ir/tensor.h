/* What the builders of regions and the passes need of tensors, beyond what operators do. */
#pragma once

#include "ir/graph.h"

/* A new tensor of the current region and ONNX node. It is not shared with an equal one. */
Tensor *tensor_new(Graph *graph, Tensor fields);
/* For passes: new tensors belong to this one's region and node. NULL ends that. */
static inline void graph_work_on(Graph *graph, const Tensor *tensor) {
    graph->current = tensor ? tensor->region : graph->main;
    graph->origin = tensor && tensor->origins.count ? tensor->origins.items[0] : NULL;
}
/* A copy that is made at run time. */
Tensor *graph_copy(Graph *graph, Tensor *tensor, Region *region);
/* Adds a copy to the results of the current region. */
void graph_result(Graph *graph, Tensor *tensor);
Tensor *result_of(Graph *graph, Tensor *owner, int position, Type type, Tuple shape);
Tensor *graph_parameter(Graph *graph, Type type, Tuple shape);
/* The value of a scalar index tensor, as an extent. */
Expression *size_from(Tensor *scalar, Expression *bound);
/* The derived bound of an extent where it is of a usable size, else the capacity. */
Expression *graph_bound(const Graph *graph, Expression *value);

/* Whether the formula is a load whose index costs next to nothing, so that it may be repeated in its users. */
bool only_moves(const Expression *body);
/* Whether its indices nest so many divisions that no other formula should be substituted into it, nor it into one. */
bool is_tangled(const Expression *formula);
/* The formula that a load of a constant came from, or NULL if the model holds it as it is. */
Expression *unfolded_element(Expression *access);
static inline bool is_map(const Tensor *tensor) { return tensor->kind == TENSOR_COMPUTE && !tensor->term; }
static inline bool is_reduction(const Tensor *tensor) { return tensor->kind == TENSOR_COMPUTE && tensor->term; }
static inline Tuple load_index(const Expression *access) {
    Tuple index = {0};
    for (int i = 0; i < access->count; i++)
        index.at[index.rank++] = access->operands[i];
    return index;
}

typedef struct Formulas {
    int count;
    Expression **at[5 + MAXIMUM_RANK];
} Formulas;

/* The places of a tensor's formulas, for passes that read or rewrite them all. */
Formulas tensor_formulas(Tensor *tensor);
/* The distinct loads in them. */
ExpressionList tensor_loads(Tensor *tensor);
ExpressionList loads_from(Tensor *user, const Tensor *source);
/* Makes the tensor a map, whose epilogue takes this total. */
void replace_reduction(Tensor *tensor, Expression *total);
void tensor_replace(Tensor *tensor, Expression *from, Expression *to);
void tensor_add_origins(Tensor *tensor, TextList origins);
int64_t typical_bytes(const Tensor *tensor);
int64_t constant_bytes(TensorList tensors);
/* Where an operand of a Concat, Pad or scatter starts within it. */
Tuple piece_offset(const Tensor *whole, int position);
/* The same from the offset of the operand before, which a walk over many has at hand. */
Tuple next_piece_offset(const Tensor *whole, int position, Tuple before);
/* Whether one of a tensor's users has it among its operands. A Concat's only other sources are sizes. */
static inline bool is_operand_of(const Tensor *tensor, const Tensor *user) {
    return user->kind == TENSOR_CONCAT ? tensor->shape.rank > 0 : CONTAINS(user->operands, tensor);
}
Tuple margins_after(const Tensor *pad);

/* Compares two pointers to tensors, for GLib's stable sorts. */
int more_urgent_first(const void *first, const void *second, void *unused);
/* Drops what is not needed, and fills each region's running order and each tensor's users. Returns all tensors. */
TensorList graph_tidy(Graph *graph);
/* Stops the compiler if a pass has left the graph inconsistent. Ends the life of what graph_tidy has returned. */
void graph_check(Graph *graph, const char *pass);
void graph_dump(GString *out, Graph *graph);
