/* Tables that a formula of the position fills. A short one is worked out in doubles as the model is compiled. Any other
   is left to run time, where a model of floats must need no doubles. */
#pragma once

#include "ir/evaluate.h"
#include "ops/operator.h"

enum { LONGEST_STORED_TABLE = 4096 };

static inline bool is_stored_table(Tuple shape) {
    return is_constant(tuple_product(shape)) && tuple_product(shape)->value.integer <= LONGEST_STORED_TABLE;
}

/* The type for its formula. */
static inline Type table_precision(Type type, Tuple shape) {
    return is_stored_table(shape) || !type_is_real(type) ? TYPE_DOUBLE : computed_type(type);
}

static inline Tensor *computed_table(Node *node, Type type, Tuple shape, Expression *formula) {
    Tensor *table = graph_map(node->graph, type, shape, formula);
    return table->is_constant && is_stored_table(shape) ? graph_constant(node->graph, type, shape, tensor_data(table))
                                                        : table;
}
