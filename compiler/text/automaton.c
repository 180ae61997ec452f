/* The pattern becomes a graph of steps (Thompson's construction). A state of the automaton is a set of steps, with the
   kind of character that came before, so that assertions can be settled when the next one is seen. */
#include "text/automaton.h"

#include "base/refusal.h"

#include <stdlib.h>

/* In the steps of pattern_spend. */
enum { STEP_COST = 128, SEARCH_COST = 4, MOVE_COST = 8 };
enum { MATCHED = 0, NO_STEP = -1, FIRST_SET_STATE = 2 };

/* Reads a character, or asserts, and goes on to `next`. One that does neither also goes on to `other`. */
typedef struct Step {
    Pattern *character;
    const bool *classes; /* which of them it reads */
    unsigned places;
    int next, other;
    int visit;
} Step;

typedef LIST(int) Numbers;

typedef struct Builder {
    Automaton automaton;
    LIST(Step) steps;
    bool has_assertions;
    Numbers samples;     /* a character of each class */
    GPtrArray *states;   /* each a GString of ints: the Neighbour before it, then its steps in order */
    GHashTable *numbers; /* of the states */
    int visit, *stack;   /* of follow_empty_steps */
    int64_t spent;
} Builder;

static int add_step(Builder *builder, Step step) {
    pattern_spend(&builder->spent, STEP_COST);
    PUSH(builder->steps, step);
    return builder->steps.count - 1;
}

static int add_fork(Builder *builder, int next, int other) {
    return add_step(builder, (Step){.places = ~0U, .next = next, .other = other});
}

/* Returns the step at which the pattern starts, given the one that follows it. */
static int add_pattern(Builder *builder, Pattern *pattern, int next) {
    pattern_spend(&builder->spent, SEARCH_COST);
    Pattern **parts = pattern->parts.items;
    int start = next;
    switch (pattern->kind) {
    case PATTERN_CHARACTER:
        return add_step(builder, (Step){pattern, .next = next});
    case PATTERN_ASSERTION:
        builder->has_assertions = true;
        return add_step(builder, (Step){.places = pattern->places, .next = next, .other = NO_STEP});
    case PATTERN_SEQUENCE:
        for (int i = pattern->parts.count; i-- > 0;)
            start = add_pattern(builder, parts[i], start);
        break;
    case PATTERN_CHOICE:
        start = add_pattern(builder, parts[0], next);
        for (int i = 1; i < pattern->parts.count; i++)
            start = add_fork(builder, add_pattern(builder, parts[i], next), start);
        break;
    case PATTERN_REPEAT:
        if (pattern->most == ENDLESSLY) {
            int fork = add_fork(builder, NO_STEP, next), body = add_pattern(builder, parts[0], fork);
            builder->steps.items[fork].next = body;
            start = pattern->least ? body : fork;
        }
        for (int i = pattern->least; i < pattern->most; i++)
            start = add_fork(builder, add_pattern(builder, parts[0], start), next);
        for (int i = pattern->most == ENDLESSLY; i < pattern->least; i++)
            start = add_pattern(builder, parts[0], start);
        break;
    }
    return start;
}

static int compare_numbers(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

/* Characters that no part of the pattern tells apart share a class. Each part in turn splits the classes so far. */
static void find_classes(Builder *builder) {
    g_autoptr(GHashTable) members = g_hash_table_new(NULL, NULL);
    LIST(Pattern *) characters = {0};
    Numbers starts = {0};
    for (int code = 0; code <= ASCII_COUNT; code++)
        PUSH(starts, code);
    for (int i = 0; i < builder->steps.count; i++) {
        Pattern *character = builder->steps.items[i].character;
        if (!character || !g_hash_table_add(members, character))
            continue;
        PUSH(characters, character);
        for (int k = 0; k < character->set.count; k++) {
            PUSH(starts, character->set.items[k].first);
            PUSH(starts, MIN(character->set.items[k].last + 1, LAST_CHARACTER));
        }
    }
    pattern_spend(&builder->spent, (int64_t)starts.count * MOVE_COST);
    qsort(starts.items, (size_t)starts.count, sizeof(int), compare_numbers);
    int count = 1;
    for (int i = 1; i < starts.count; i++)
        if (starts.items[i] != starts.items[count - 1])
            starts.items[count++] = starts.items[i];
    pattern_spend(&builder->spent, (int64_t)count * characters.count * SEARCH_COST);

    int *classes = NEW_ARRAY(int, count), *halves = NEW_ARRAY(int, 2 * count), class_count = NEIGHBOUR_COUNT;
    for (int i = 0; i < count; i++)
        classes[i] = builder->has_assertions ? (int)neighbour_of(starts.items[i]) : i > 0;
    FOR_EACH (Pattern, character, characters) {
        for (int i = 0; i < 2 * class_count; i++)
            halves[i] = -1;
        class_count = 0;
        for (int i = 0; i < count; i++) {
            int *half = &halves[2 * classes[i] + set_contains(character->set, starts.items[i])];
            classes[i] = *half = *half < 0 ? class_count++ : *half;
        }
    }
    builder->samples = (Numbers){NEW_ARRAY(int, class_count), 0};
    for (int i = 0; i < count; i++) {
        builder->samples.items[classes[i]] = starts.items[i];
        builder->samples.count = MAX(builder->samples.count, classes[i] + 1);
        if (i <= ASCII_COUNT || classes[i] != classes[i - 1]) {
            PUSH(builder->automaton.ranges, starts.items[i]);
            PUSH(builder->automaton.ranges, classes[i]);
        }
    }
}

static void note_members(Builder *builder) {
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < builder->steps.count; i++) {
        Step *step = &builder->steps.items[i];
        if (!step->character || (step->classes = g_hash_table_lookup(known, step->character)))
            continue;
        bool *classes = NEW_ARRAY(bool, builder->samples.count);
        /* Class 0 is the end of the text, which nothing reads. */
        for (int k = 1; k < builder->samples.count; k++)
            classes[k] = set_contains(step->character->set, builder->samples.items[k]);
        g_hash_table_insert(known, step->character, classes);
        step->classes = classes;
    }
}

/* Where a state gets to without reading, at one kind of place. */
typedef struct Reach {
    const Step **readers; /* in the order of the steps that follow them */
    int count;
    bool matches;
} Reach;

static int compare_readers(const void *a, const void *b) {
    return (*(const Step *const *)a)->next - (*(const Step *const *)b)->next;
}

static void follow_empty_steps(Builder *builder, const GString *state, Neighbour after, Reach *reach) {
    const int *numbers = (const int *)(const void *)state->str;
    int height = 0, visit = ++builder->visit;
    for (size_t i = 1; i < state->len / sizeof(int); i++)
        builder->stack[height++] = numbers[i];
    *reach = (Reach){reach->readers};
    while (height > 0) {
        int number = builder->stack[--height];
        if (number == NO_STEP || builder->steps.items[number].visit == visit)
            continue;
        pattern_spend(&builder->spent, SEARCH_COST);
        Step *step = &builder->steps.items[number];
        step->visit = visit;
        reach->matches = reach->matches || number == MATCHED;
        if (step->character) {
            reach->readers[reach->count++] = step;
        } else if (step->places & between((Neighbour)numbers[0], after)) {
            builder->stack[height++] = step->next;
            builder->stack[height++] = step->other;
        }
    }
    qsort((void *)reach->readers, (size_t)reach->count, sizeof *reach->readers, compare_readers);
}

static Neighbour class_as_neighbour(const Builder *builder, int class) {
    return builder->has_assertions ? neighbour_of(builder->samples.items[class]) : NEIGHBOUR_NONE;
}

static void append_number(GString *state, int number) { g_string_append_len(state, (char *)&number, sizeof number); }

/* Appends a move to that state, which is added if it is new. One without steps is the state of failure. */
static void add_move(Builder *builder, const GString *state, bool matches) {
    int number = state->len > sizeof(int) ? GPOINTER_TO_INT(g_hash_table_lookup(builder->numbers, state)) : 0;
    if (!number && state->len > sizeof(int)) {
        number = FIRST_SET_STATE + (int)builder->states->len;
        if (number >= MOST_STATES || (number + 1) * (int64_t)builder->samples.count > MOST_MOVES)
            refuse("the pattern is too complex: its table may have at most %d states and %d entries; use fewer or "
                   "smaller counted repetitions",
                   MOST_STATES, MOST_MOVES);
        GString *kept = g_string_new_len(state->str, (gssize)state->len);
        g_ptr_array_add(builder->states, kept);
        g_hash_table_insert(builder->numbers, kept, GINT_TO_POINTER(number)); /* NOLINT(performance-no-int-to-ptr) */
    }
    PUSH(builder->automaton.moves, (uint16_t)(2 * number + matches));
}

static void add_moves(Builder *builder, const GString *state, Reach *reaches, GString *next) {
    for (int after = 0; after < (builder->has_assertions ? NEIGHBOUR_COUNT : 1); after++)
        follow_empty_steps(builder, state, (Neighbour)after, &reaches[after]);
    for (int class = 0; class < builder->samples.count; class ++) {
        Neighbour kind = class_as_neighbour(builder, class);
        const Reach *reach = &reaches[kind];
        pattern_spend(&builder->spent, MOVE_COST + reach->count);
        append_number(g_string_truncate(next, 0), (int)kind);
        for (int i = 0, last = NO_STEP; i < reach->count; i++)
            if (reach->readers[i]->classes[class] && reach->readers[i]->next != last)
                append_number(next, last = reach->readers[i]->next);
        add_move(builder, next, reach->matches);
    }
}

static void free_state(void *state) { g_string_free(state, true); }

Automaton automaton_of(Pattern *pattern) {
    g_autoptr(GPtrArray) states = g_ptr_array_new_with_free_func(free_state);
    g_autoptr(GHashTable) numbers = g_hash_table_new((GHashFunc)g_string_hash, (GEqualFunc)g_string_equal);
    g_autoptr(GString) next = g_string_new(NULL);
    Builder builder = {.states = states, .numbers = numbers};
    int start = add_pattern(&builder, pattern, add_step(&builder, (Step){0}));
    find_classes(&builder);
    note_members(&builder);
    builder.automaton.class_count = builder.samples.count;
    builder.stack = NEW_ARRAY(int, 3 * builder.steps.count);
    Reach reaches[NEIGHBOUR_COUNT];
    for (int i = 0; i < NEIGHBOUR_COUNT; i++)
        reaches[i].readers = NEW_ARRAY(const Step *, builder.steps.count);

    for (int class = 0; class < builder.samples.count; class ++)
        PUSH(builder.automaton.moves, 0);
    for (int class = 0; class < builder.samples.count; class ++) {
        append_number(g_string_truncate(next, 0), (int)class_as_neighbour(&builder, class));
        append_number(next, start);
        add_move(&builder, next, false);
    }
    for (guint i = 0; i < states->len; i++)
        add_moves(&builder, states->pdata[i], reaches, next);
    return builder.automaton;
}
