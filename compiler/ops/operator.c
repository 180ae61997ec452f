/* Finds an operator's row, and holds a node to it. */
#include "ops/operator.h"

const Operator *operator_find(const char *domain, const char *name, int opset) {
    for (size_t i = 0; operator_families[i]; i++)
        for (const Operator *row = operator_families[i]; row->name; row++)
            if (g_str_equal(row->name, name) && g_str_equal(row->domain ? row->domain : "", domain) &&
                opset >= row->since && (!row->until || opset <= row->until))
                return row;
    return NULL;
}

unsigned allowed_types(const Operator *row, char letter) {
    static const unsigned sets[UINT8_MAX + 1] = {['a'] = ALL_TYPES,
                                                 ['b'] = BOOLS,
                                                 ['i'] = INDICES,
                                                 ['n'] = NUMBERS,
                                                 ['q'] = BYTES,
                                                 ['r'] = REALS,
                                                 ['v'] = ALL_TYPES | 1 << TYPE_NONE,
                                                 ['w'] = INTEGERS};
    return letter == 'T' ? row->types : sets[(uint8_t)letter];
}

const char *type_names(unsigned types) {
    GString *text = g_string_new(NULL);
    for (int type = 0; type < TYPE_COUNT; type++)
        if (types >> type & 1)
            g_string_append_printf(text, "%s%s", text->len ? ", " : "", type_info[type].name);
    return arena_take(text);
}

static void check_input(Node *node, int position, char letter, bool is_optional) {
    Tensor *tensor = input(node, position);
    if (!tensor) {
        if (!is_optional)
            refuse("input %d is missing", position);
        return;
    }
    if (tensor->type == TYPE_NONE && letter != 'v')
        refuse("input %d must be a tensor", position);
    unsigned allowed = letter == 'T' && node->type ? 1U << node->type : allowed_types(node->row, letter);
    if (!(allowed >> tensor->type & 1))
        refuse("input %d has the type %s, but needs: %s", position, type_info[tensor->type].name, type_names(allowed));
    if (letter == 'T')
        node->type = tensor->type;
}

static void check_signature(Node *node) {
    int position = 0;
    bool is_optional = false;
    for (const char *letter = node->row->signature; *letter; letter++) {
        if (*letter == '|')
            is_optional = true;
        else if (*letter == '*')
            while (position < node->inputs.count)
                check_input(node, position++, letter[-1], false);
        else if (letter[1] != '*' || !is_optional)
            check_input(node, position++, *letter, is_optional);
    }
    if (node->inputs.count > position)
        refuse("it has %d inputs, but takes at most %d", node->inputs.count, position);
    int most = MAX(node->row->outputs, 1);
    if (node->outputs.count > most)
        refuse("it has %d outputs, but gives at most %d", node->outputs.count, most);
}

/* A hint about memory in the first opsets, and the names that ONNX leaves to tools. */
static bool has_no_meaning(const Attribute *attribute) {
    return g_str_equal(attribute->name, "consumed_inputs") || attribute->name[0] == '_';
}

void operator_build(Node *node) {
    check_signature(node);
    node->row->build(node);
    FOR_EACH (Attribute, attribute, node->attributes)
        if (!attribute->was_read && !has_no_meaning(attribute))
            refuse("the attribute \"%s\" is not supported", attribute->name);
    for (int i = 0; i < node->outputs.count; i++)
        if (node->wanted[i] && !node->outputs.items[i])
            refuse("output %d is not supported", i);
}
