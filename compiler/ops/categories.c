/* The operators of ai.onnx.ml that translate categories. */
#include "ops/categories.h"

#include "ir/evaluate.h"
#include "ops/calls.h"
#include "ops/classical.h"
#include "ops/formulas.h"
#include "ops/shapes.h"
#include "ops/views.h"
#include "ops/vocabulary.h"

#include <math.h>

/* Texts or int64s that are equal where the values are the same key. */
static Tensor *as_words(Node *node, Tensor *x, bool is_single) {
    if (!type_is_real(x->type))
        return x->type == TYPE_STRING ? x : in_type(node, TYPE_INT64, x);
    Expression *value = cast(is_single ? TYPE_FLOAT : TYPE_DOUBLE, own_element(x));
    Expression *bits = cast(TYPE_INT64, reinterpret(is_single ? TYPE_INT32 : TYPE_INT64, value));
    return step_map(node, x->shape,
                    choose(is_nan(value), like(bits, -1), choose(equal(value, like(value, 0)), like(bits, 0), bits)));
}

static bool counts_up(const int64_t *words, int count) {
    for (int i = 1; i < count; i++)
        if (words[i - 1] == INT64_MAX || words[i] != words[i - 1] + 1)
            return false;
    return true;
}

Tensor *places_among(Node *node, Tensor *x, Tensor *keys) {
    Graph *graph = node->graph;
    int count = (int)tensor_count(keys);
    for (int i = 0; i < count; i++)
        PUSH(graph->landmarks, ((Landmark){x, ANY_COLUMN, keys->type, scalar_read(keys->type, tensor_data(keys), i)}));
    bool is_single = x->type == TYPE_FLOAT && keys->type == TYPE_FLOAT;
    Tensor *words = as_words(node, x, is_single), *known = as_words(node, keys, is_single);
    const void *data = tensor_data(known);
    if (words->type == TYPE_INT64 && counts_up(data, count)) {
        Expression *word = own_element(words), *first = tensor_element(known, 0);
        Expression *held = clamp(word, first, tensor_element(known, count - 1));
        return graph_map(graph, TYPE_INT32, x->shape, choose(equal(word, held), subtract(held, first), like(word, -1)));
    }
    Vocabulary *vocabulary = vocabulary_new(words->type == TYPE_STRING, count);
    int32_t *places = NEW_ARRAY(int32_t, count + 1);
    places[0] = -1;
    for (int i = 0; i < count; i++)
        places[1 + vocabulary_add(vocabulary, scalar_read(known->type, data, i))] = i;
    Tensor *numbers = vocabulary_numbers(graph, vocabulary, words);
    if (vocabulary->count == count)
        return numbers;
    Expression *number = clamp(plus(index_from(own_element(numbers)), 1), integer(0), integer(count));
    return step_map(node, x->shape, load(table_of(graph, TYPE_INT32, count + 1, places), TUPLE(number)));
}

static void output_translated(Node *node, Tensor *keys, Tensor *values, Expression *otherwise) {
    Tensor *x = input(node, 0);
    if (keys->type != x->type)
        refuse("the keys are %s, but the input is %s", type_info[keys->type].name, type_info[x->type].name);
    require_shape(node, values, "the list of values", keys->shape);
    Tensor *first = graph_map(node->graph, values->type, TUPLE(integer(1)), otherwise);
    Tensor *choices = graph_concat(node->graph, TENSORS(first, values), 0);
    choices = table_of(node->graph, values->type, tensor_count(choices), tensor_data(choices));
    Expression *place = plus(index_from(own_element(places_among(node, x, keys))), 1);
    set_output(node, 0,
               graph_map(node->graph, values->type, x->shape,
                         load(choices, TUPLE(clamp(place, integer(0), keys->shape.at[0])))));
}

static Expression *default_value(Node *node, Type type) {
    const Attribute *text = attribute(node, "default_string", ATTRIBUTE_TEXT);
    const Attribute *given = attribute(node, "default_tensor", ATTRIBUTE_TENSOR);
    Scalar whole = {.integer = integer_attribute(node, "default_int64", -1)};
    double real = real_attribute(node, "default_float", -0.0);
    if (given && given->tensor->type != type)
        refuse("default_tensor must be %s, like the values", type_info[type].name);
    return given                 ? scalar_of(node, given->tensor, "default_tensor")
           : type == TYPE_STRING ? text_constant(text ? text->texts[0] : "_Unused")
           : type_is_real(type)  ? number(type, real)
                                 : constant(TYPE_INT64, whole);
}

static void output_either_way(Node *node, Tensor *texts, Tensor *integers) {
    bool takes_text = node->type == TYPE_STRING;
    output_translated(node, takes_text ? texts : integers, takes_text ? integers : texts,
                      default_value(node, takes_text ? TYPE_INT64 : TYPE_STRING));
}

static void build_category_mapper(Node *node) {
    Tensor *texts = required_list(node, "cats_strings", TYPE_STRING);
    output_either_way(node, texts, required_list(node, "cats_int64s", TYPE_INT64));
}

static void build_class_encoder(Node *node) {
    Tensor *texts = required_list(node, "classes_strings", TYPE_STRING);
    output_either_way(node, texts, graph_map(node->graph, TYPE_INT64, texts->shape, axes_of(texts->shape).at[0]));
}

/* The one of the four attributes with this stem. */
static Tensor *encoder_list(Node *node, const char *stem) {
    static const struct {
        const char *ending;
        Type type;
    } forms[] = {{"strings", TYPE_STRING}, {"int64s", TYPE_INT64}, {"floats", TYPE_FLOAT}};
    const Attribute *given = attribute(node, arena_format("%s_tensor", stem), ATTRIBUTE_TENSOR);
    Tensor *found = given ? given->tensor : NULL;
    int count = given != NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        Tensor *list = listed(node, arena_format("%s_%s", stem, forms[i].ending), forms[i].type);
        count += list != NULL;
        found = list ? list : found;
    }
    if (count != 1 || !found->is_constant || tensor_count(found) == 0)
        refuse("it needs exactly one list of %s", stem);
    return flattened(node->graph, found);
}

static void build_label_encoder(Node *node) {
    Tensor *keys = encoder_list(node, "keys"), *values = encoder_list(node, "values");
    output_translated(node, keys, values, default_value(node, values->type));
}

static void build_one_hot_encoder(Node *node) {
    Tensor *x = input(node, 0), *categories = texts_or_integers(node, "cats_strings", "cats_int64s");
    if ((x->type == TYPE_STRING) != (categories->type == TYPE_STRING))
        refuse("the categories are %s, but the input is %s", type_info[categories->type].name, type_info[x->type].name);
    if (type_is_real(x->type))
        x = step_map(node, x->shape, as_category(own_element(x)));
    Expression *place = own_element(places_among(node, x, categories));
    if (!integer_attribute(node, "zeros", 1))
        place = own_element(graph_guarded_map(node->graph, TYPE_INT32, x->shape, place,
                                              less_equal(like(place, 0), place), STATUS_CATEGORY));
    Tuple shape = tuple_join(x->shape, categories->shape);
    Expression *is_hot = equal(place, cast(TYPE_INT32, axes_of(shape).at[x->shape.rank]));
    set_output(node, 0, step_map(node, shape, choose(is_hot, number(TYPE_FLOAT, 1), number(TYPE_FLOAT, 0))));
}

const Operator category_operators[] = {
    {"CategoryMapper", 1, "T", STRINGS | 1 << TYPE_INT64, build_category_mapper, CLASSICAL},
    {"LabelEncoder", 1, "T", STRINGS | 1 << TYPE_INT64, build_class_encoder, .until = 1, CLASSICAL},
    {"LabelEncoder", 2, "T", STRINGS | FEATURES | 1 << TYPE_INT16, build_label_encoder, CLASSICAL},
    {"OneHotEncoder", 1, "T", STRINGS | FEATURES, build_one_hot_encoder, CLASSICAL},
    {0},
};
