/* A sequence stays a list of tensors for as long as its length is known, and then costs nothing at run time. */
#include "ops/container.h"

#include "ops/shapes.h"

static Tensor *handle_for(Graph *graph, Container fields) {
    fields.handle.region = graph->current;
    return arena_copy(&fields, sizeof fields);
}

bool holds_containers(TensorList values) {
    FOR_EACH (Tensor, value, values)
        if (container_of(value))
            return true;
    return false;
}

const char *described_value(const Tensor *value) {
    if (is_optional(value))
        return arena_format("optional %s", described_value(container_of(value)->content));
    if (is_keyed(value))
        return arena_format("map from %s to %s", type_info[container_of(value)->keys->type].name,
                            described_value(container_of(value)->content));
    if (is_sequence(value))
        return arena_format("sequence of %s", type_info[container_of(value)->type].name);
    return arena_format("%s%s", type_info[value->type].name, tuple_text(value->shape));
}

Tensor *keyed_from(Graph *graph, Tensor *keys, Tensor *values) {
    return handle_for(graph, (Container){.type = values->type, .content = values, .keys = keys});
}

Tensor *optional_from(Graph *graph, Expression *present, Tensor *content) {
    if (is_keyed(content))
        refuse("an optional cannot hold a map");
    Type type = content->type ? content->type : container_of(content)->type;
    return handle_for(graph, (Container){.type = type, .present = present, .content = content});
}

Tensor *required_content(Graph *graph, Tensor *value) {
    graph_require(graph, presence_of(value), STATUS_SHAPE, "the optional is empty");
    return content_of(value);
}

Tensor *placeholder(Graph *graph, Form form) {
    Tuple shape = {0};
    for (int i = 0; i < form.shape.rank; i++)
        tuple_push(&shape, form.shape.at[i] ? form.shape.at[i] : integer(0));
    return graph_map(graph, form.type, shape, form.type == TYPE_STRING ? text_constant("") : number(form.type, 0));
}

static void require_type(Type expected, Type given) {
    if (given != expected)
        refuse("%s and %s cannot share a sequence or an optional", type_info[expected].name, type_info[given].name);
}

Form merged_form(Form first, Form second) {
    require_type(first.type, second.type);
    if (first.is_empty || second.is_empty)
        return second.is_empty ? first : second;
    Form form = {first.type, .is_mixed = first.is_mixed || second.is_mixed || first.shape.rank != second.shape.rank,
                 .shape = {MAX(first.shape.rank, second.shape.rank)}, .width = MAX(first.width, second.width)};
    for (int i = 0; i < form.shape.rank && !form.is_mixed; i++)
        if (first.shape.at[i] == second.shape.at[i])
            form.shape.at[i] = first.shape.at[i];
    return form;
}

Tensor *sequence_from(Graph *graph, Type type, Table *table, TensorList items) {
    FOR_EACH (Tensor, item, items)
        require_type(type, item->type);
    return handle_for(graph, (Container){.type = type, .table = table, .items = items});
}

Tensor *sequence_changed(Graph *graph, const Container *sequence, int position, Tensor *item) {
    Tensor **old = sequence->items.items;
    int count = sequence->items.count;
    Container changed = {.type = sequence->type,
                         .table = sequence->table,
                         .items = {old, count + (item ? 1 : -1)},
                         .has_margins = sequence->has_margins};
    if (item)
        require_type(sequence->type, item->type);
    /* A change at an end shares the list, unless another sequence has taken that place. */
    bool is_at_end = position == 0 || position == count - !item;
    Tensor **place = sequence->has_margins ? old + (position ? count : -1) : NULL;
    if (is_at_end && (!item || (place && !*place))) {
        changed.items.items += position ? 0 : item ? -1 : 1;
    } else {
        int margin = is_at_end ? count + 1 : 0;
        Tensor **room = NEW_ARRAY(Tensor *, changed.items.count + 2 * margin + 2);
        /* The margins end in what is never free. */
        room[0] = room[changed.items.count + 2 * margin + 1] = (Tensor *)&sequence->handle;
        changed.items.items = room + margin + 1;
        changed.has_margins = true;
        for (int i = 0; old && i < count; i++)
            if (item || i != position)
                changed.items.items[i < position ? i : item ? i + 1 : i - 1] = old[i];
    }
    if (item)
        changed.items.items[position] = item;
    return handle_for(graph, changed);
}

Tensor *sequence_append(Graph *graph, const Container *sequence, Tensor *item) {
    return sequence_changed(graph, sequence, sequence->items.count, item);
}

static Table *read_table(const Container *sequence) {
    if (sequence->table)
        sequence->table->was_read = true;
    return sequence->table;
}

Expression *sequence_length(const Container *sequence) {
    return plus(read_table(sequence) ? table_length(sequence->table) : integer(0), sequence->items.count);
}

Form sequence_form(const Container *sequence) {
    Form form = read_table(sequence) ? sequence->table->form : (Form){sequence->type, .is_empty = true};
    FOR_EACH (Tensor, item, sequence->items)
        form = merged_form(form, form_like(item->type, item->shape));
    return form;
}

Table *sequence_table(Graph *graph, const Container *sequence) {
    /* It is built where the sequence was, so that a loop which only reads it does not repeat the work. */
    Region *current = graph->current;
    graph->current = sequence->handle.region;
    LIST(Table *) tables = {0};
    if (read_table(sequence))
        PUSH(tables, sequence->table);
    FOR_EACH (Tensor, item, sequence->items)
        PUSH(tables, stacked_table(graph, graph_reshape(graph, item, tuple_join(TUPLE(integer(1)), item->shape))));
    Table *table = joined_table(graph, sequence_form(sequence), tables.items, tables.count);
    graph->current = current;
    return table;
}

Tensor *sequence_item(Graph *graph, const Container *sequence, Expression *position) {
    Expression *listed = subtract(position, plus(sequence_length(sequence), -sequence->items.count));
    if (is_constant(listed) && listed->value.integer >= 0 && listed->value.integer < sequence->items.count)
        return sequence->items.items[listed->value.integer];
    Table *table = sequence_table(graph, sequence);
    Tuple shape = table_shape(graph, table, position);
    Expression *offset = table_offset(graph, table, position);
    return graph_map(graph, sequence->type, shape,
                     load(table->data, TUPLE(add(offset, flatten_index(axes_of(shape), shape)))));
}
