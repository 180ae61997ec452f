/* By default every element of an output has the same allowance, which comes from the reference's largest magnitude.
   --rtol and --atol give each element its own. */
#include "cli/compare.h"

#include "base/text.h"
#include "cli/arrays.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const double default_absolute = 1e-6;

static double default_relative(Type type) { return type_info[type].size == 2 ? 1e-2 : 1e-4; }

static double largest_finite_magnitude(const Array *array) {
    double largest = 0;
    for (int64_t position = array_count(array) - 1; position >= 0; position--) {
        double value = array_value(array, position);
        if (isfinite(value))
            largest = fmax(largest, fabs(value));
    }
    return largest;
}

static double error_at(const Array *ours, const Array *expected, int64_t position) {
    double a = array_value(ours, position), b = array_value(expected, position);
    if (!type_is_real(ours->type))
        return is_same_element(ours, position, expected, position) ? 0
               : ours->type == TYPE_STRING                         ? INFINITY
                                                                   : fmax(1, fabs(a - b));
    if (isfinite(a) && isfinite(b))
        return fabs(a - b);
    return a == b || (isnan(a) && isnan(b)) ? 0 : INFINITY;
}

static const char *value_text(const Array *array, int64_t position) {
    Scalar value = scalar_read(array->type, array->data, position);
    if (array->type == TYPE_STRING)
        return arena_format("\"%s\"", text_printable(value.text));
    if (type_is_real(array->type))
        return arena_format("%.9g", value.real);
    return array->type == TYPE_UINT64 ? arena_format("%" PRIu64, (uint64_t)value.integer)
                                      : arena_format("%" PRId64, value.integer);
}

static const char *position_text(const Array *array, int64_t position) {
    Tuple index = {.rank = array->rank};
    for (int i = array->rank - 1; i >= 0; i--) {
        index.at[i] = integer(position % array->extents[i]);
        position /= array->extents[i];
    }
    return tuple_text(index);
}

static double share(Comparison comparison) { return comparison.error > 0 ? comparison.error / comparison.allowed : 0; }

bool is_worse(Comparison first, Comparison second) {
    if (!first.difference != !second.difference)
        return first.difference != NULL;
    return share(first) != share(second) ? share(first) > share(second) : first.error > second.error;
}

Comparison compare_arrays(const Array *ours, const Array *expected, Tolerance tolerance) {
    if (strcmp(array_text(ours), array_text(expected)) != 0)
        return (Comparison){INFINITY, 0,
                            arena_format("is %s, but should be %s", array_text(ours), array_text(expected))};

    double relative = tolerance.relative < 0 ? default_relative(ours->type) : tolerance.relative;
    double absolute = tolerance.absolute < 0 ? default_absolute : tolerance.absolute;
    if (!type_is_real(ours->type)) {
        relative = 0;
        absolute = floor(absolute);
    } else if (tolerance.relative < 0 && tolerance.absolute < 0) {
        absolute += relative * largest_finite_magnitude(expected);
        relative = 0;
    }

    Comparison worst = {0, absolute};
    int64_t count = array_count(ours), worst_position = 0, differing = 0;
    for (int64_t position = 0; position < count; position++) {
        double magnitude = fabs(array_value(expected, position));
        Comparison here = {error_at(ours, expected, position),
                           absolute + (isfinite(magnitude) ? relative * magnitude : 0)};
        differing += here.error > here.allowed;
        if (is_worse(here, worst)) {
            worst = here;
            worst_position = position;
        }
    }
    if (differing)
        worst.difference =
            arena_format("%" PRId64 " of %" PRId64
                         " elements differ; the worst, at %s, is %s but should be %s (error %.3g, allowed %.3g)",
                         differing, count, position_text(ours, worst_position), value_text(ours, worst_position),
                         value_text(expected, worst_position), worst.error, worst.allowed);
    return worst;
}
