/* Random values alone rarely make a valid call: an index must be in range, a mask 0 or 1, a sample rate one of two
   numbers. The palettes learn these from the graph and from the reference's answers. */
#include "cli/draw.h"

#include "cli/reference.h"
#include "ir/tensor.h"
#include "ir/walk.h"

#include <math.h>
#include <string.h>

static const int64_t wider_limits[] = {100, 10, 4};
static const char *const usual_words[] = {"", "a", "The", "cat", "MONDAY", "x-ray, 42", "na\u00efve", "\u65e5\u672c"};
/* Below 1, the smallest floats have hardly any values. */
enum { SMALL_FLOAT_RANGE = 6, MOST_WORDS = 1000, WORDS_PER_TEXT = 4, LONGEST_SEQUENCE = 5 };

/* The position of the input whose element this is, or -1. */
static int input_behind(const Graph *graph, const Expression *value) {
    while (value->operation == OP_CAST)
        value = value->operands[0];
    return value->operation == OP_LOAD ? POSITION(graph->main->parameters, value->tensor) : -1;
}

static void note_comparison(const Graph *graph, const Expression *comparison, Palette *palettes) {
    for (int side = 0; side < 2; side++) {
        Expression *other = comparison->operands[!side];
        int input = input_behind(graph, comparison->operands[side]);
        if (input < 0 || !is_constant(other))
            continue;
        /* An integer that is only ordered against is usually the end of an index's range. */
        if (type_is_real(other->type) ? isfinite(other->value.real) : comparison->operation == OP_EQUAL)
            PUSH_UNIQUE(palettes[input].compared, other);
    }
}

static void note_words(Tensor *tensor, TextList *words) {
    if (tensor->is_constant && tensor->type == TYPE_STRING)
        for (int64_t i = MIN(tensor_count(tensor), MOST_WORDS) - 1; i >= 0; i--)
            PUSH(*words, scalar_read(TYPE_STRING, tensor_data(tensor), i).text);
}

static void find_constants(const Graph *graph, const Region *region, Palette *palettes, TextList *words) {
    FOR_EACH (Tensor, tensor, region->tensors) {
        note_words(tensor, words);
        Formulas formulas = tensor_formulas(tensor);
        for (int i = 0; i < formulas.count; i++) {
            ExpressionList parts = expression_values(*formulas.at[i]);
            FOR_EACH (Expression, part, parts)
                if (part->operation == OP_EQUAL || part->operation == OP_LESS || part->operation == OP_LESS_EQUAL)
                    note_comparison(graph, part, palettes);
        }
        for (size_t i = 0; i < G_N_ELEMENTS(tensor->regions); i++)
            if (tensor->regions[i])
                find_constants(graph, tensor->regions[i], palettes, words);
    }
}

Palette *palettes_for(const Graph *graph) {
    Palette *palettes = NEW_ARRAY(Palette, graph->input_names.count);
    TextList words = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(usual_words); i++)
        PUSH(words, usual_words[i]);
    find_constants(graph, graph->main, palettes, &words);
    const Landmarks *landmarks = find_landmarks(graph);
    for (int i = 0; i < graph->input_names.count; i++) {
        palettes[i].landmarks = landmarks[i];
        g_autofree char *name = g_ascii_strdown(graph->input_names.items[i], -1);
        Type type = graph->main->parameters.items[i]->type;
        palettes[i].is_mask = type == TYPE_BOOL || (type != TYPE_STRING && strstr(name, "mask"));
        palettes[i].words = words;
        palettes[i].limit = 2;
    }
    FOR_EACH (Port, port, graph->input_ports)
        if (port->is_sequence)
            palettes[port->first + 1].is_table = true;
        else if (port->is_map)
            palettes[port->first + 1].is_keys = true;
    return palettes;
}

static bool could_be_index(Type type, const Palette *palette) {
    return !palette->is_mask && !type_is_real(type) && type != TYPE_STRING && type_info[type].size > 1;
}

static int64_t count_not_finite(const Graph *graph, const Trial *trial) {
    int64_t found = 0;
    for (int i = 0; i < graph->output_names.count; i++)
        for (int64_t position = array_count(&trial->expected[i]) - 1; position >= 0; position--)
            found += !isfinite(array_value(&trial->expected[i], position));
    return found;
}

static bool accepts_everywhere(int64_t value, int input, const Trial *working, Reference *reference) {
    const Graph *graph = reference->compiled;
    Trial *probe = trial_at(graph, working->dimensions);
    memcpy(probe->inputs, working->inputs, graph->input_names.count * sizeof *probe->inputs);
    Array *array = &probe->inputs[input];
    void *data = arena_allocate(array_bytes(array), 1);
    for (int64_t position = array_count(array) - 1; position >= 0; position--)
        scalar_write(array->type, data, position, (Scalar){.integer = value});
    array->data = data;
    return !reference_answer(reference, probe) && count_not_finite(graph, probe) <= count_not_finite(graph, working);
}

void widen_palettes(Palette *palettes, const Trial *working, Reference *reference) {
    for (int i = 0; i < reference->compiled->input_names.count; i++) {
        if (!could_be_index(working->inputs[i].type, &palettes[i]) || palettes[i].is_table)
            continue;
        for (size_t step = 0; step < G_N_ELEMENTS(wider_limits) && palettes[i].limit < wider_limits[step]; step++)
            if (accepts_everywhere(wider_limits[step] - 1, i, working, reference))
                palettes[i].limit = wider_limits[step];
    }
}

static double draw_value(Type type, const Palette *palette, int round, GRand *generator) {
    if (palette->is_mask)
        return g_rand_int_range(generator, 0, 3) > 0;
    /* Every other round is positive, so that roots and logarithms give numbers. */
    if (type_is_real(type))
        return g_rand_double_range(generator, round % 2 || type == TYPE_FLOAT8E8M0 ? 0 : -1, 1) *
               (type_info[type].format.bits ? SMALL_FLOAT_RANGE : 1);
    if (could_be_index(type, palette))
        return g_rand_int_range(generator, 0, (gint32)palette->limit);
    return g_rand_int_range(generator, (gint32)type_info[type].minimum, (gint32)type_info[type].maximum + 1);
}

/* By turns single words, phrases, and numbers for a model that parses its text. */
static const char *draw_text(const Palette *palette, int round, GRand *generator) {
    if (round % 3 == 2)
        return arena_format("%d", g_rand_int_range(generator, 0, 100));
    GString *text = g_string_new(NULL);
    for (int left = round % 3 ? g_rand_int_range(generator, 1, WORDS_PER_TEXT + 1) : 1; left > 0; left--)
        g_string_append_printf(text, "%s%s", palette->words.items[g_rand_int_range(generator, 0, palette->words.count)],
                               left > 1 ? " " : "");
    return arena_take(text);
}

static Scalar draw_scalar(Type type, const Palette *palette, int round, GRand *generator) {
    if (type == TYPE_STRING)
        return (Scalar){.text = draw_text(palette, round, generator)};
    return scalar_convert(type, TYPE_DOUBLE, (Scalar){.real = draw_value(type, palette, round, generator)});
}

/* In every other round a column holds nothing but its landmarks, since a model may accept no other category. In the
   rest it also holds their neighbours and ordinary values. A single landmark would say little, and stays rare. */
static bool draw_landmark(Type type, ScalarList known, int round, GRand *generator, Scalar *value) {
    if (!known.count || (known.count == 1 ? g_rand_int_range(generator, 0, 8) > 0
                                          : round % 2 && g_rand_int_range(generator, 0, 4) == 0))
        return false;
    *value = known.items[g_rand_int_range(generator, 0, known.count)];
    if (round % 2 && type_is_real(type)) {
        float toward = g_rand_boolean(generator) ? INFINITY : -INFINITY;
        value->real = type == TYPE_FLOAT ? nextafterf((float)value->real, toward) : nextafter(value->real, toward);
    }
    return true;
}

static void make_distinct(Array *keys, void *data) {
    for (int64_t position = 0, fresh = 0; position < array_count(keys); position++)
        for (int64_t earlier = 0; earlier < position; earlier++)
            if (is_same_element(keys, position, keys, earlier)) {
                fresh++;
                scalar_write(keys->type, data, position,
                             keys->type == TYPE_STRING ? (Scalar){.text = arena_format("key %d", (int)fresh)}
                                                       : (Scalar){.integer = fresh});
                earlier = -1;
            }
}

static void draw_values(Array *array, const Palette *palette, int round, GRand *generator) {
    int64_t count = array_count(array), row_length = array->rank ? array->extents[array->rank - 1] : 1;
    void *data = arena_allocate(array_bytes(array), 1);
    for (int64_t position = 0; position < count; position++) {
        Expression *chosen = NULL;
        if (palette->compared.count && (count == 1 ? round % 2 == 0 : g_rand_int_range(generator, 0, 4) == 0))
            chosen = palette->compared.items[g_rand_int_range(generator, 0, palette->compared.count)];
        /* A sequence that is masked from end to end has no defined answer. */
        if (palette->is_mask && row_length > 1 && position % row_length == 0)
            chosen = boolean(true);
        Scalar value;
        ScalarList known = palette->landmarks.values[position % palette->landmarks.columns];
        if (!draw_landmark(array->type, known, round, generator, &value))
            value = chosen ? scalar_convert(array->type, chosen->type, chosen->value)
                           : draw_scalar(array->type, palette, round, generator);
        scalar_write(array->type, data, position, value);
    }
    array->data = data;
    if (palette->is_keys)
        make_distinct(array, data);
}

/* Open extents go by the round and the place alone, so that two sequences can be paired. In every other round the
   tensors differ along their first axis. */
static void draw_sequence(Trial *trial, const Graph *graph, const Port *port, const Palette *palette, int round,
                          GRand *generator) {
    Parcel parcel = {port->name, true, port->is_optional && round % 3 == 2};
    Expression *rows = graph->main->parameters.items[port->first + 1]->shape.at[0];
    int64_t length = MAX(rows->minimum, MIN(evaluate_index(rows, trial->dimensions), LONGEST_SEQUENCE));
    for (int i = 0; i < length && !parcel.is_absent; i++) {
        Array item = {graph->main->parameters.items[port->first]->type,
                      port->element.rank < 0 ? 1 : port->element.rank};
        for (int place = 0; place < item.rank; place++) {
            const Expression *declared = port->element.rank < 0 ? NULL : port->element.at[place];
            item.extents[place] = declared ? declared->minimum : 2 + place + (place == 0 && round % 2 ? i : 0);
        }
        draw_values(&item, palette, round, generator);
        PUSH(parcel.items, item);
    }
    parcel_spread(&parcel, port, graph->main->parameters, trial->inputs);
    trial_take_dimensions(trial, graph, port->first);
    trial_take_dimensions(trial, graph, port->first + 1);
}

bool draw_inputs(Trial *trial, const Graph *graph, const Palette *palettes, int round, GRand *generator) {
    FOR_EACH (Port, port, graph->input_ports)
        if (port->is_sequence && trial->inputs[port->first].type == TYPE_NONE)
            draw_sequence(trial, graph, port, &palettes[port->first], round, generator);
    for (int i = 0; i < graph->dimensions.count; i++)
        if (trial->dimensions[i] < graph->dimensions.items[i]->minimum ||
            trial->dimensions[i] > graph->dimensions.items[i]->maximum)
            return false;
    for (int i = 0; i < graph->input_names.count; i++) {
        const Tensor *input = graph->main->parameters.items[i];
        if (trial->inputs[i].type == TYPE_NONE) {
            trial->inputs[i] = array_like(input->type, input->shape, trial->dimensions);
            draw_values(&trial->inputs[i], &palettes[i], round, generator);
        }
        if (!trial_input_fits(trial, graph, i))
            return false;
    }
    return true;
}
