/* Parses the values of options. The caller has set the option as the place of any refusal. */
#include "cli/option_values.h"

#include "base/refusal.h"
#include "base/text.h"
#include "ir/expression.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

int64_t parse_integer(const char *text, int64_t least, int64_t most) {
    gint64 value;
    if (!g_ascii_string_to_signed(text, 10, least, most, &value, NULL))
        stop(EXIT_USAGE, "'%s' is not a whole number from %" PRId64 " to %" PRId64, text, least, most);
    return value;
}

int64_t parse_bytes(const char *text) {
    static const char units[] = "KMG";
    char *digits = text_copy(text), *last = digits + MAX(strlen(text), 1) - 1;
    const char *unit = *last ? strchr(units, *last) : NULL;
    int shift = unit ? 10 * (int)(unit - units + 1) : 0;
    if (unit)
        *last = '\0';
    return parse_integer(digits, 1, MAXIMUM_EXTENT >> shift) << shift;
}

double parse_amount(const char *text) {
    char *end;
    double value = g_ascii_strtod(text, &end);
    if (end == text || *end || !isfinite(value) || value < 0)
        stop(EXIT_USAGE, "expected a number that is not negative, such as 1e-3");
    return value;
}

TextList parse_words(const char *text) {
    TextList list = {0};
    g_auto(GStrv) words = NULL;
    GError *error = NULL;
    if (!text[strspn(text, " \t\n")])
        return list;
    if (!g_shell_parse_argv(text, NULL, &words, &error))
        stop(EXIT_USAGE, "%s", error->message);
    for (char **word = words; *word; word++)
        PUSH(list, text_copy(*word));
    return list;
}

/* Returns the value. It splits at the last '=', since a name may hold one. */
static char *split_pair(const char *text, const char *form, const char **name) {
    char *copy = text_copy(text);
    char *sign = strrchr(copy, '=');
    if (!sign || sign == copy)
        stop(EXIT_USAGE, "expected %s", form);
    *sign = '\0';
    *name = copy;
    return sign + 1;
}

DimensionOption *parse_dimension(const char *text) {
    DimensionOption *option = NEW(DimensionOption);
    char *range = split_pair(text, "NAME=N or NAME=MIN..MAX", &option->name);
    char *dots = strstr(range, "..");
    if (dots)
        *dots = '\0';
    option->minimum = parse_integer(range, 0, MAXIMUM_EXTENT);
    option->maximum = dots ? parse_integer(dots + 2, option->minimum, MAXIMUM_EXTENT) : option->minimum;
    return option;
}

ShapeOption *parse_shape(const char *text) {
    static const char form[] = "INPUT=1x3x224x224, or with commas where a place is a name: INPUT=batch,3 or INPUT=n,";
    ShapeOption *option = NEW(ShapeOption);
    const char *value = split_pair(text, form, &option->input);
    bool has_commas = strchr(value, ',');
    g_auto(GStrv) places = g_strsplit(value, has_commas ? "," : "x", -1);
    for (int i = 0; places[i]; i++) {
        const char *place = g_strstrip(places[i]);
        if (has_commas && !*place && !places[i + 1])
            break;
        bool is_number = g_regex_match_simple("^[-+]?[0-9]+$", place, G_REGEX_RAW, 0);
        if (!*place || (!is_number && !has_commas))
            stop(EXIT_USAGE, "expected %s", form);
        PUSH(option->places,
             is_number ? arena_format("%" PRId64, parse_integer(place, 0, MAXIMUM_EXTENT)) : text_copy(place));
    }
    if (option->places.count > MAXIMUM_RANK)
        stop(EXIT_USAGE, "a shape has at most %d places", MAXIMUM_RANK);
    return option;
}

CapacityOption *parse_capacity(const char *text) {
    CapacityOption *option = NEW(CapacityOption);
    const char *count = strchr(text, '=') ? split_pair(text, "N or TENSOR=N", &option->tensor) : text;
    option->count = parse_integer(count, 1, MAXIMUM_EXTENT);
    return option;
}

PairOption *parse_pair(const char *text, const char *form) {
    PairOption *option = NEW(PairOption);
    option->value = split_pair(text, form, &option->input);
    return option;
}

int parse_architecture(const char *text) {
    if (!g_regex_match_simple("^sm_[1-9][0-9]{1,2}$", text, G_REGEX_DOLLAR_ENDONLY, 0))
        stop(EXIT_USAGE, "expected an architecture such as sm_80");
    return (int)parse_integer(text + strlen("sm_"), 1, INT32_MAX);
}

static int newest_first(const void *first, const void *second) { return *(const int *)second - *(const int *)first; }

void parse_machine_codes(const char *text, Options *options) {
    g_auto(GStrv) names = g_strsplit(*text ? text : ",", ",", -1);
    for (char **name = names; *name; name++)
        PUSH(options->machine_codes, parse_architecture(*name));
    qsort(options->machine_codes.items, (size_t)options->machine_codes.count, sizeof(int), newest_first);
}

bool parse_choice(const char *text, const char *first, const char *second) {
    if (strcmp(text, first) != 0 && strcmp(text, second) != 0)
        stop(EXIT_USAGE, "expected %s or %s", first, second);
    return strcmp(text, second) == 0;
}

const char *make_identifier(const char *text) {
    if (!*text)
        return "model";
    /* The runtime's own names start with onnxcc_ and ONNXCC_. */
    bool is_taken =
        g_ascii_strncasecmp(text, "onnxcc", strlen("onnxcc")) == 0 && !g_ascii_isalnum(text[strlen("onnxcc")]);
    char *copy = arena_format("%s%s", (g_ascii_isalpha(*text) || *text == '_') && !is_taken ? "" : "model_", text);
    return g_strcanon(copy, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
}
