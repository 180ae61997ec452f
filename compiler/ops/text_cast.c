/* Cast between strings and numbers. The routines know three kinds of 64-bit number, and formulas do the rest. */
#include "ops/calls.h"
#include "ops/text.h"
#include "runtime/number_text.h"

static const Routine read_numbers = ROUTINE("number_text.h", onnxcc_read_numbers),
                     write_numbers = ROUTINE("number_text.h", onnxcc_write_numbers);

Tensor *cast_text(Node *node, Tensor *tensor, Type type) {
    static const Type widest[] = {
        [ONNXCC_SIGNED] = TYPE_INT64, [ONNXCC_UNSIGNED] = TYPE_UINT64, [ONNXCC_REAL] = TYPE_DOUBLE};
    if (type == tensor->type)
        return tensor;
    Type numeric = type == TYPE_STRING ? tensor->type : type;
    int kind = type_is_real(numeric) || type == TYPE_BOOL ? ONNXCC_REAL
               : numeric == TYPE_UINT64                   ? ONNXCC_UNSIGNED
                                                          : ONNXCC_SIGNED;
    Tuple shape = tensor->shape, sizes = TUPLE(tuple_product(shape), integer(kind));
    Room scratch = {TYPE_UINT8, TUPLE(integer(ONNXCC_DECIMAL_DIGITS))};
    if (type == TYPE_STRING) {
        Tensor *wide = graph_map(node->graph, widest[kind], shape, own_element(tensor));
        return CALL(node->graph, write_numbers, TENSORS(wide), sizes, {TYPE_STRING, shape}, scratch)[0];
    }
    Tensor *wide = CALL(node->graph, read_numbers, TENSORS(tensor), sizes, {widest[kind], shape}, scratch)[0];
    return graph_map(node->graph, type, shape, own_element(wide));
}
