/* The operators of ONNX Runtime's own domain that skl2onnx writes for distances and for hashed features. */
#include "ops/calls.h"
#include "ops/formulas.h"
#include "ops/microsoft.h"
#include "ops/product.h"
#include "ops/shapes.h"
#include "runtime/hashing.h"

static const Routine murmur_keys = ROUTINE("hashing.h", onnxcc_murmur_keys);

static void build_distances(Node *node) {
    require_rank(input(node, 0), "the first input", 2, 2);
    require_rank(input(node, 1), "the second input", 2, 2);
    Tensor *squares = squared_distances(node, input(node, 0), input(node, 1));
    bool takes_root = choice_attribute(node, "metric", CHOICES("sqeuclidean", "euclidean"));
    output_map(node, squares->shape, takes_root ? unary(OP_SQUARE_ROOT, own_element(squares)) : own_element(squares));
}

static void build_murmur_hash(Node *node) {
    Graph *graph = node->graph;
    Tensor *keys = input(node, 0);
    Tuple shape = keys->shape;
    int bytes = node->type == TYPE_STRING ? 0 : type_info[node->type].size;
    if (bytes)
        keys = graph_map(graph, TYPE_UINT64, shape, reinterpret(bits_type(node->type), own_element(keys)));
    uint32_t seed = (uint32_t)integer_attribute(node, "seed", 0);
    Tensor *seeds = table_of(graph, TYPE_UINT32, 1, arena_copy(&seed, sizeof seed));
    Tensor *hashes = CALL(graph, murmur_keys, TENSORS(keys, seeds), TUPLE(tuple_product(shape), integer(bytes)),
                          {TYPE_UINT32, shape})[0];
    set_output(node, 0, in_type(node, integer_attribute(node, "positive", 1) == 1 ? TYPE_UINT32 : TYPE_INT32, hashes));
}

enum { WIDE_REALS = 1 << TYPE_FLOAT | 1 << TYPE_DOUBLE };

const Operator classical_extra_operators[] = {
    {"CDist", 1, "TT", WIDE_REALS, build_distances, MICROSOFT},
    {"MurmurHash3", 1, "T", WIDE_REALS | INDICES | 1 << TYPE_UINT32 | 1 << TYPE_UINT64 | STRINGS, build_murmur_hash,
     MICROSOFT},
    {0},
};
