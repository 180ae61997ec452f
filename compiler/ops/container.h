/* Sequences, optionals and maps. Between nodes they travel as tensors of TYPE_NONE, which never enter the graph: only
   the plain tensors that they are made of do. */
#pragma once

#include "ops/operator.h"

/* What is known, when compiling, of the tensors that a sequence or an optional holds. */
typedef struct Form {
    Type type;
    bool is_empty; /* there are none */
    bool is_mixed; /* their ranks may differ, so the one in `shape` is checked where it is used */
    Tuple shape;   /* NULL where their extents differ; rank -1 if not even that is known */
    int width;     /* no rank is higher */
} Form;

/* Tensors whose number or shapes only the run decides. */
typedef struct Table {
    Form form;
    Tensor *data;   /* their elements, one tensor after another */
    Tensor *shapes; /* int64: a row of extents for each, filled up to the form's width with -1 */
    bool was_read;
} Table;

typedef struct Container {
    Tensor handle; /* first, so that it leads back here */
    Type type;
    Expression *present; /* of an optional; NULL in a sequence */
    Tensor *content;     /* of an optional: a tensor or a sequence, which means nothing unless it is present */
    /* Of a map, whose values are the vector in `content`. Where that is a matrix, each row is a map with these keys. */
    Tensor *keys;
    Table *table;     /* a sequence's first tensors, or NULL */
    TensorList items; /* the tensors that follow them */
    bool has_margins; /* the places just before and after those exist, and are NULL if they are free */
} Container;

static inline Container *container_of(const Tensor *value) { return value->type ? NULL : (Container *)value; }
static inline bool is_optional(const Tensor *value) { return !value->type && container_of(value)->present; }
static inline bool is_keyed(const Tensor *value) { return !value->type && container_of(value)->keys; }
static inline bool is_sequence(const Tensor *value) { return !value->type && !is_optional(value) && !is_keyed(value); }
static inline Tensor *content_of(Tensor *value) { return is_optional(value) ? container_of(value)->content : value; }
static inline Expression *presence_of(const Tensor *value) {
    return is_optional(value) ? container_of(value)->present : boolean(true);
}
bool holds_containers(TensorList values);
/* For messages. */
const char *described_value(const Tensor *value);

Tensor *keyed_from(Graph *graph, Tensor *keys, Tensor *values);
Tensor *optional_from(Graph *graph, Expression *present, Tensor *content);
/* The content, or a status if it is absent. */
Tensor *required_content(Graph *graph, Tensor *value);
/* Zeros of the form's shape, with extents of 0 where it leaves them open. */
Tensor *placeholder(Graph *graph, Form form);

/* Refuses an input that is no sequence. */
Container *sequence_input(const Node *node, int position);
void output_sequence(Node *node, Type type, Table *table, TensorList items);
Tensor *sequence_from(Graph *graph, Type type, Table *table, TensorList items);
/* With the item before that one of its listed tensors, or without that tensor if the item is NULL. */
Tensor *sequence_changed(Graph *graph, const Container *sequence, int position, Tensor *item);
Tensor *sequence_append(Graph *graph, const Container *sequence, Tensor *item);
Expression *sequence_length(const Container *sequence);
/* The position must be in range. */
Tensor *sequence_item(Graph *graph, const Container *sequence, Expression *position);
Form sequence_form(const Container *sequence);
Table *sequence_table(Graph *graph, const Container *sequence);

/* The form of tensors that all have this shape. */
static inline Form form_like(Type type, Tuple shape) { return (Form){type, .shape = shape, .width = shape.rank}; }
/* What holds for the tensors of both. */
Form merged_form(Form first, Form second);

Table *table_new(Form form, Tensor *data, Tensor *shapes);
/* The same for tensors from outside. A run ends with a status unless they agree with each other and the form. */
Table *checked_table(Graph *graph, Form form, Tensor *data, Tensor *shapes);
/* The tensor's slices along its first axis. */
Table *stacked_table(Graph *graph, Tensor *stack);
/* All their tensors, in a form that suits each of them. */
Table *joined_table(Graph *graph, Form form, Table *const *tables, int count);
static inline Expression *table_length(const Table *table) { return table->shapes->shape.at[0]; }
/* The data with a row for each tensor, where they are known to be alike; else NULL. */
Tensor *table_stack(Graph *graph, const Table *table);
/* The number of elements of one tensor, and of all before it. */
Expression *table_size(const Table *table, Expression *position);
Expression *table_offset(Graph *graph, const Table *table, Expression *position);
/* The room for an extent that the form leaves open. */
Expression *table_extent_bound(const Graph *graph, const Table *table);
/* One tensor's shape, which must have the form's rank. */
Tuple table_shape(Graph *graph, const Table *table, Expression *position);
/* The same vector, with a found extent that has at least the room of a sequence that nothing bounds. */
Tensor *with_room(Graph *graph, Tensor *data, Expression *least);
