/* Reads the parts of a pattern that stand for one character. */
#include "text/reader.h"

/* In the steps of pattern_spend. */
enum { RANGE_COST = 16, FOLDING_COST = 8192 };
enum { LONGEST_NAME = 32 };

/* Each has pairs of a first and a last character. No text holds a NUL. */
static const struct {
    const char *name, *ranges;
} ascii_classes[] = {
    {"alnum", "09AZaz"}, {"alpha", "AZaz"}, {"ascii", "\1\177"},  {"blank", "\t\t  "},  {"cntrl", "\1\37\177\177"},
    {"digit", "09"},     {"graph", "!~"},   {"lower", "az"},      {"print", " ~"},      {"punct", "!/:@[`{~"},
    {"space", "\t\r  "}, {"upper", "AZ"},   {"word", "09AZ__az"}, {"xdigit", "09AFaf"},
};

static CharacterSet set_of_pairs(const char *pairs) {
    CharacterSet set = {0};
    for (; *pairs; pairs += 2)
        PUSH(set, ((CharacterRange){pairs[0], pairs[1]}));
    return set;
}

static CharacterSet ascii_class(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(ascii_classes); i++)
        if (g_str_equal(name, ascii_classes[i].name))
            return set_of_pairs(ascii_classes[i].ranges);
    return (CharacterSet){0};
}

/* Case is folded before negation, so that (?i)[^a] excludes A too. */
static CharacterSet finished(Reader *reader, CharacterSet set, bool is_negated) {
    bool folds = reader->flags & FLAG_ANY_CASE;
    pattern_spend(&reader->spent,
                  set.count * RANGE_COST + (folds ? FOLDING_COST * g_bit_storage((gulong)set.count) : 0));
    set = folds ? set_in_any_case(set) : set;
    return is_negated ? set_complement(set) : set;
}

static int32_t read_plain(Reader *reader) {
    if (!*reader->at)
        refuse_syntax(reader, "it ends too soon");
    int32_t code = (int32_t)g_utf8_get_char(reader->at);
    reader->at = g_utf8_next_char(reader->at);
    return code;
}

/* Reads at least `least` digits, and at most `most`. */
static int32_t read_code(Reader *reader, int base, int least, int most) {
    int32_t code = 0, count = 0;
    for (; count < most && code <= LAST_CHARACTER; count++) {
        int digit = g_ascii_xdigit_value(*reader->at);
        if (digit < 0 || digit >= base)
            break;
        code = code * base + digit;
        reader->at++;
    }
    if (count < least || code > LAST_CHARACTER)
        refuse_syntax(reader, base == 8 ? "RE2 has no back references" : "a character's code is not valid");
    return code;
}

static int32_t read_literal(Reader *reader) {
    static const char letters[] = "afnrtv", controls[] = "\a\f\n\r\t\v";
    if (!take(reader, "\\"))
        return read_plain(reader);
    if (g_ascii_isdigit(*reader->at))
        return read_code(reader, 8, *reader->at == '0' ? 1 : 2, 3);
    if (take(reader, "x{")) {
        int32_t code = read_code(reader, 16, 1, INT32_MAX);
        if (!take(reader, "}"))
            refuse_syntax(reader, "a } is missing");
        return code;
    }
    if (take(reader, "x"))
        return read_code(reader, 16, 2, 2);
    int32_t code = read_plain(reader);
    if (code < ASCII_COUNT && !g_ascii_isalnum(code))
        return code;
    const char *letter = code < ASCII_COUNT ? strchr(letters, code) : NULL;
    if (!letter)
        refuse_syntax(reader, code == 'C' ? "\\C, a single byte, is not supported" : "RE2 has no such escape");
    return controls[letter - letters];
}

static const char *read_name(Reader *reader, const char *closer) {
    const char *start = reader->at;
    while (!take(reader, closer))
        read_plain(reader);
    return arena_format("%.*s", (int)(reader->at - strlen(closer) - start), start);
}

static const char *read_letter(Reader *reader) {
    int32_t code = read_plain(reader);
    return code < ASCII_COUNT ? arena_format("%c", code) : "";
}

/* Reads a class such as \d, \p{Greek} or, inside brackets, [:alpha:], if one starts here. */
static bool read_named_class(Reader *reader, bool is_inside, CharacterSet *set) {
    const char *at = reader->at;
    bool is_negated;
    if (is_inside && at[0] == '[' && at[1] == ':' && g_strstr_len(at + 2, LONGEST_NAME, ":]")) {
        reader->at += 2;
        is_negated = take(reader, "^");
        *set = ascii_class(read_name(reader, ":]"));
    } else if (take(reader, "\\p") || take(reader, "\\P")) {
        bool is_braced = take(reader, "{");
        is_negated = (at[1] == 'P') != (is_braced && take(reader, "^"));
        *set = unicode_class(is_braced ? read_name(reader, "}") : read_letter(reader));
    } else if (at[0] == '\\' && at[1] && strchr("dDsSwW", at[1])) {
        char letter = g_ascii_tolower(at[1]);
        reader->at += 2;
        is_negated = letter != at[1];
        *set = letter == 's' ? set_of_pairs("\t\n\f\r  ") : ascii_class(letter == 'd' ? "digit" : "word");
    } else {
        return false;
    }
    if (!set->count)
        refuse_syntax(reader, "there is no class of that name");
    *set = finished(reader, *set, is_negated);
    return true;
}

static CharacterSet read_brackets(Reader *reader) {
    bool is_negated = take(reader, "^");
    CharacterSet set = {0}, named;
    /* The first member may be a ]. */
    do {
        if (read_named_class(reader, true, &named)) {
            for (int i = 0; i < named.count; i++)
                PUSH(set, named.items[i]);
            continue;
        }
        CharacterRange range;
        range.last = range.first = read_literal(reader);
        if (reader->at[0] == '-' && reader->at[1] != ']' && take(reader, "-"))
            range.last = read_literal(reader);
        if (range.last < range.first)
            refuse_syntax(reader, "a range runs backwards");
        PUSH(set, range);
    } while (!take(reader, "]"));
    return finished(reader, set_tidied(set), is_negated);
}

Pattern *read_character(Reader *reader, bool is_quoted) {
    const char *start = reader->at;
    CharacterSet set = {0};
    int32_t literal = -1;
    if (is_quoted)
        literal = read_plain(reader);
    else if (take(reader, "."))
        set = set_complement(set_of_pairs(reader->flags & FLAG_DOT_IS_ALL ? "" : "\n\n"));
    else if (take(reader, "["))
        set = read_brackets(reader);
    else if (!read_named_class(reader, false, &set))
        literal = read_literal(reader);

    char *key = arena_format("%u %d %.*s", reader->flags, is_quoted, (int)(reader->at - start), start);
    Pattern *known = g_hash_table_lookup(reader->characters, key);
    if (known)
        return known;
    if (literal >= 0) {
        PUSH(set, ((CharacterRange){literal, literal}));
        set = finished(reader, set, false);
    }
    Pattern *character = NEW(Pattern);
    *character = (Pattern){PATTERN_CHARACTER, .set = set};
    g_hash_table_insert(reader->characters, key, character);
    return character;
}
