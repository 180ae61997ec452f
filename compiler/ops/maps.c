/* The operators that make and read maps. */
#include "ir/evaluate.h"
#include "ops/categories.h"
#include "ops/classical.h"
#include "ops/container.h"
#include "ops/views.h"

static void build_zip_map(Node *node) {
    Tensor *values = feature_rows(node, TYPE_FLOAT), *labels = class_labels(node, "classlabels_int64s");
    require_shape(node, labels, "the list of labels", TUPLE(values->shape.at[1]));
    set_output(node, 0, keyed_from(node->graph, labels, values));
}

static const Container *map_input(Node *node) {
    Tensor *x = input(node, 0);
    if (!is_keyed(x) || container_of(x)->content->shape.rank != 1)
        refuse("input 0 must be a map");
    return container_of(x);
}

/* One row, with each value at its place. Values whose place lies outside are dropped. */
static Tensor *placed(Node *node, Tensor *values, Tensor *places, Expression *width) {
    Tensor *blank = placeholder(node->graph, form_like(values->type, TUPLE(integer(1), width)));
    Tuple entry = reduction_axes_of(values->shape);
    Expression *place = index_from(load(places, entry)), *held = clamp(place, integer(0), plus(width, -1));
    return graph_scatter(node->graph, blank, OP_CONSTANT, values->shape, TUPLE(integer(0), held), load(values, entry),
                         equal(place, held));
}

static void build_dict_vectorizer(Node *node) {
    const Container *map = map_input(node);
    Tensor *vocabulary = texts_or_integers(node, "string_vocabulary", "int64_vocabulary");
    if (vocabulary->type != map->keys->type)
        refuse("the vocabulary is %s, but the keys are %s", type_info[vocabulary->type].name,
               type_info[map->keys->type].name);
    Tensor *row = placed(node, map->content, places_among(node, map->keys, vocabulary), vocabulary->shape.at[0]);
    /* A word that is listed twice gets its value in both places. */
    Tensor *lasts = places_among(node, vocabulary, vocabulary);
    bool repeats = false;
    for (int64_t i = 0; i < tensor_count(lasts); i++)
        repeats = repeats || ((const int32_t *)tensor_data(lasts))[i] != i;
    set_output(node, 0,
               repeats ? output_of(with_integer(delegate(node, "Gather", TENSORS(row, lasts)), "axis", 1)) : row);
}

static void build_cast_map(Node *node) {
    static const Type types[] = {TYPE_FLOAT, TYPE_STRING, TYPE_INT64};
    const Container *map = map_input(node);
    if (map->keys->type != TYPE_INT64)
        refuse("the keys must be int64");
    Type type = types[choice_attribute(node, "cast_to", CHOICES("TO_FLOAT", "TO_STRING", "TO_INT64"))];
    Tensor *values =
        output_of(with_integer(delegate(node, "Cast", TENSORS(map->content)), "to", element_type_code(type)));
    int64_t width = integer_attribute(node, "max_map", 1);
    if (choice_attribute(node, "map_form", CHOICES("DENSE", "SPARSE"))) {
        set_output(node, 0, placed(node, values, map->keys, integer(checked_size("max_map", width, 1))));
        return;
    }
    Tensor *count = graph_vector(node->graph, TYPE_INT64, 1, values->shape.at);
    Tensor *order =
        outputs_of(with_integer(delegate(node, "TopK", TENSORS(map->keys, count)), "largest", 0), 2).items[1];
    set_output(node, 0, insert_axes(node, APPLY(node, "Gather", values, order), 1));
}

const Operator map_operators[] = {
    {"CastMap", 1, "v", 0, build_cast_map, CLASSICAL},
    {"DictVectorizer", 1, "v", 0, build_dict_vectorizer, CLASSICAL},
    {"ZipMap", 1, "T", 1 << TYPE_FLOAT, build_zip_map, CLASSICAL},
    {0},
};
