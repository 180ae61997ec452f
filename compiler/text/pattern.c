/* Reads the structure of a pattern: choices, groups, repetitions and assertions. */
#include "base/refusal.h"
#include "base/limits.h"
#include "text/reader.h"

void pattern_spend(int64_t *spent, int64_t steps) {
    *spent += steps;
    if (*spent > MOST_PATTERN_STEPS)
        refuse("the pattern is too complex to become a table; use fewer or smaller counted repetitions");
}

void refuse_syntax(const Reader *reader, const char *problem) {
    refuse("the pattern cannot be read at character %ld: %s", g_utf8_pointer_to_offset(reader->source, reader->at),
           problem);
}

static Pattern *new_pattern(Pattern fields) { return arena_copy(&fields, sizeof fields); }

static bool assertion_holds(char letter, bool by_lines, Neighbour before, Neighbour after) {
    if (letter == 'b' || letter == 'B')
        return ((before == NEIGHBOUR_WORD) != (after == NEIGHBOUR_WORD)) == (letter == 'b');
    Neighbour outside = letter == '^' || letter == 'A' ? before : after;
    return outside == NEIGHBOUR_NONE || (by_lines && outside == NEIGHBOUR_NEWLINE);
}

/* NULL unless one starts here. */
static Pattern *read_assertion(Reader *reader) {
    bool is_sign = take(reader, "^") || take(reader, "$");
    if (!is_sign && !take(reader, "\\A") && !take(reader, "\\z") && !take(reader, "\\b") && !take(reader, "\\B"))
        return NULL;
    Pattern *assertion = new_pattern((Pattern){PATTERN_ASSERTION});
    for (Neighbour before = 0; before < NEIGHBOUR_COUNT; before++)
        for (Neighbour after = 0; after < NEIGHBOUR_COUNT; after++)
            if (assertion_holds(reader->at[-1], is_sign && reader->flags & FLAG_LINES, before, after))
                assertion->places |= between(before, after);
    return assertion;
}

static bool read_count(Reader *reader, int *count) {
    if (!g_ascii_isdigit(reader->at[0]) || (reader->at[0] == '0' && g_ascii_isdigit(reader->at[1])))
        return false;
    for (*count = 0; g_ascii_isdigit(*reader->at); reader->at++)
        *count = MIN(*count * 10 + (*reader->at - '0'), MOST_REPEATS + 1);
    return true;
}

/* Braces that hold no counts are plain characters. */
static bool read_counts(Reader *reader, int *least, int *most) {
    const char *start = reader->at;
    if (take(reader, "{") && read_count(reader, least)) {
        *most = *least;
        if (take(reader, ",") && !read_count(reader, most))
            *most = ENDLESSLY;
        if (take(reader, "}"))
            return true;
    }
    reader->at = start;
    return false;
}

/* NULL unless one starts here. It has no part yet. */
static Pattern *read_repeat(Reader *reader) {
    int least = *reader->at == '+', most = *reader->at == '?' ? 1 : ENDLESSLY;
    if (!take(reader, "*") && !take(reader, "+") && !take(reader, "?") && !read_counts(reader, &least, &most))
        return NULL;
    if (MAX(least, most) > MOST_REPEATS || (most != ENDLESSLY && most < least))
        refuse_syntax(reader, "the counts of a repetition must rise, and be at most 1000");
    take(reader, "?");
    return new_pattern((Pattern){PATTERN_REPEAT, .least = least, .most = most});
}

static void read_flags(Reader *reader) {
    static const char letters[] = "imsU";
    for (bool clears = false;; reader->at++) {
        const char *letter = *reader->at ? strchr(letters, *reader->at) : NULL;
        if (letter) {
            unsigned flag = 1U << (letter - letters);
            reader->flags = clears ? reader->flags & ~flag : reader->flags | flag;
        } else if (*reader->at == '-' && !clears) {
            clears = true;
        } else if ((*reader->at == ':' || *reader->at == ')') && reader->at[-1] != '-') {
            return;
        } else {
            refuse_syntax(reader, "RE2 has no such group or flag; it cannot look ahead or behind");
        }
    }
}

static bool suits_a_name(gunichar code) {
    return g_unichar_isalnum(code) || g_unichar_ismark(code) || g_unichar_type(code) == G_UNICODE_CONNECT_PUNCTUATION;
}

static void read_group_name(Reader *reader) {
    const char *start = reader->at;
    while (suits_a_name(g_utf8_get_char(reader->at)))
        reader->at = g_utf8_next_char(reader->at);
    if (reader->at == start || !take(reader, ">"))
        refuse_syntax(reader, "a group's name is not valid; RE2 cannot look behind");
}

static Pattern *read_choice(Reader *reader);

/* NULL for one that only sets flags, which last to the end of the group around it. */
static Pattern *read_group(Reader *reader) {
    unsigned outer_flags = reader->flags;
    if (take(reader, "?P<") || take(reader, "?<")) {
        read_group_name(reader);
    } else if (take(reader, "?")) {
        read_flags(reader);
        if (*reader->at++ == ')')
            return NULL;
    }
    if (++reader->depth > DEEPEST_GROUP)
        refuse_syntax(reader, "groups may be nested at most 1000 deep");
    Pattern *group = read_choice(reader);
    if (!take(reader, ")"))
        refuse_syntax(reader, "a ) is missing");
    reader->depth--;
    reader->flags = outer_flags;
    return group;
}

static Pattern *read_sequence(Reader *reader) {
    Pattern *sequence = new_pattern((Pattern){PATTERN_SEQUENCE});
    for (bool repeats = false; *reader->at && *reader->at != '|' && *reader->at != ')';) {
        Pattern *part = read_repeat(reader);
        bool repeats_again = repeats && part;
        repeats = part != NULL;
        if (part) {
            Pattern **last = sequence->parts.count ? &sequence->parts.items[sequence->parts.count - 1] : NULL;
            if (!last || repeats_again)
                refuse_syntax(reader, "a repetition must follow a character or a group");
            PUSH(part->parts, *last);
            *last = part;
        } else if (take(reader, "\\Q")) {
            while (*reader->at && !take(reader, "\\E"))
                PUSH(sequence->parts, read_character(reader, true));
        } else if (take(reader, "(")) {
            if ((part = read_group(reader)))
                PUSH(sequence->parts, part);
        } else {
            part = read_assertion(reader);
            PUSH(sequence->parts, part ? part : read_character(reader, false));
        }
    }
    return sequence;
}

static Pattern *read_choice(Reader *reader) {
    Pattern *choice = new_pattern((Pattern){PATTERN_CHOICE});
    do
        PUSH(choice->parts, read_sequence(reader));
    while (take(reader, "|"));
    return choice;
}

Pattern *pattern_parse(const char *source) {
    if (strlen(source) > LONGEST_PATTERN)
        refuse("the pattern is longer than %d bytes", LONGEST_PATTERN);
    g_autoptr(GHashTable) characters = g_hash_table_new(g_str_hash, g_str_equal);
    Reader reader = {source, source, .characters = characters};
    Pattern *pattern = read_choice(&reader);
    if (take(&reader, ")"))
        refuse_syntax(&reader, "a ) closes nothing");
    return pattern;
}
