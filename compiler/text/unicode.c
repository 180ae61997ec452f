#include "text/unicode.h"

#include "base/text.h"

#include <stdlib.h>

/* In the order of GLib's numbers for them. */
static const char categories[] =
    "Cc Cf Cn Co Cs Ll Lm Lo Lt Lu Mc Me Mn Nd Nl No Pc Pd Pe Pf Pi Po Ps Sc Sk Sm So Zl Zp Zs";
static const char scripts[] =
    "Common Inherited Arabic Armenian Bengali Bopomofo Cherokee Coptic Cyrillic Deseret Devanagari Ethiopic "
    "Georgian Gothic Greek Gujarati Gurmukhi Han Hangul Hebrew Hiragana Kannada Katakana Khmer Lao Latin Malayalam "
    "Mongolian Myanmar Ogham Old_Italic Oriya Runic Sinhala Syriac Tamil Telugu Thaana Thai Tibetan "
    "Canadian_Aboriginal Yi Tagalog Hanunoo Buhid Tagbanwa Braille Cypriot Limbu Osmanya Shavian Linear_B Tai_Le "
    "Ugaritic New_Tai_Lue Buginese Glagolitic Tifinagh Syloti_Nagri Old_Persian Kharoshthi Unknown Balinese "
    "Cuneiform Phoenician Phags_Pa Nko Kayah_Li Lepcha Rejang Sundanese Saurashtra Cham Ol_Chiki Vai Carian Lycian "
    "Lydian Avestan Bamum Egyptian_Hieroglyphs Imperial_Aramaic Inscriptional_Pahlavi Inscriptional_Parthian "
    "Javanese Kaithi Lisu Meetei_Mayek Old_South_Arabian Old_Turkic Samaritan Tai_Tham Tai_Viet Batak Brahmi "
    "Mandaic Chakma Meroitic_Cursive Meroitic_Hieroglyphs Miao Sharada Sora_Sompeng Takri Bassa_Vah "
    "Caucasian_Albanian Duployan Elbasan Grantha Khojki Khudawadi Linear_A Mahajani Manichaean Mende_Kikakui Modi "
    "Mro Nabataean Old_North_Arabian Old_Permic Pahawh_Hmong Palmyrene Pau_Cin_Hau Psalter_Pahlavi Siddham Tirhuta "
    "Warang_Citi Ahom Anatolian_Hieroglyphs Hatran Multani Old_Hungarian SignWriting Adlam Bhaiksuki Marchen Newa "
    "Osage Tangut Masaram_Gondi Nushu Soyombo Zanabazar_Square Dogra Gunjala_Gondi Hanifi_Rohingya Makasar "
    "Medefaidrin Old_Sogdian Sogdian Elymaic Nandinagari Nyiakeng_Puachue_Hmong Wancho Chorasmian Dives_Akuru "
    "Khitan_Small_Script Yezidi Cypro_Minoan Old_Uyghur Tangsa Toto Vithkuqi Math Kawi Nag_Mundari";

enum { DOTTED_CAPITAL_I = 0x130, DOTLESS_SMALL_I = 0x131, SUBSCRIPT_IOTA = 0x345, CAPITAL_IOTA = 0x399 };

static int compare_ranges(const void *a, const void *b) {
    return ((const CharacterRange *)a)->first - ((const CharacterRange *)b)->first;
}

CharacterSet set_tidied(CharacterSet set) {
    if (set.count < 2)
        return set;
    qsort(set.items, (size_t)set.count, sizeof *set.items, compare_ranges);
    CharacterRange *kept = set.items;
    for (int i = 1; i < set.count; i++)
        if (set.items[i].first <= kept->last + 1)
            kept->last = MAX(kept->last, set.items[i].last);
        else
            *++kept = set.items[i];
    return (CharacterSet){set.items, (int)(kept - set.items) + 1};
}

static int compare_to_range(const void *key, const void *item) {
    const CharacterRange *range = item;
    int32_t code = *(const int32_t *)key;
    return code < range->first ? -1 : code > range->last;
}

bool set_contains(CharacterSet set, int32_t code) {
    return set.count && bsearch(&code, set.items, (size_t)set.count, sizeof *set.items, compare_to_range);
}

CharacterSet set_complement(CharacterSet set) {
    CharacterSet others = {0};
    for (int i = 0; i <= set.count; i++) {
        CharacterRange gap = {i ? set.items[i - 1].last + 1 : 0,
                              i < set.count ? set.items[i].first - 1 : LAST_CHARACTER};
        if (gap.first <= gap.last)
            PUSH(others, gap);
    }
    return others;
}

int32_t changed_case(CaseChange change, int32_t code) {
    /* GLib maps letters only, which leaves out Roman numerals, circled letters and one mark. */
    static const struct { int32_t upper, lower, count; } symbols[] = {{0x2160, 0x2170, 16}, {0x24b6, 0x24d0, 26}};
    if (change.alphabet == ALPHABET_ASCII && code >= ASCII_COUNT)
        return code;
    if (change.alphabet == ALPHABET_TURKIC && code == (change.to_upper ? 'i' : 'I'))
        return change.to_upper ? DOTTED_CAPITAL_I : DOTLESS_SMALL_I;
    if (change.to_upper && code == SUBSCRIPT_IOTA)
        return CAPITAL_IOTA;
    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++) {
        int32_t place = code - (change.to_upper ? symbols[i].lower : symbols[i].upper);
        if (place >= 0 && place < symbols[i].count)
            return place + (change.to_upper ? symbols[i].upper : symbols[i].lower);
    }
    gunichar changed = (change.to_upper ? g_unichar_toupper : g_unichar_tolower)((gunichar)code);
    return changed ? (int32_t)changed : code;
}

/* Characters that differ only in case fold to the same one. */
typedef struct Folding {
    int32_t from, to;
} Folding;
typedef LIST(Folding) FoldingList;

static FoldingList all_foldings(void) {
    /* These have no single character as their other case, and fold together since Unicode 15.1. */
    static const Folding twins[] = {{0x1fd3, 0x390}, {0x1fe3, 0x3b0}, {0xfb05, 0xfb06}};
    FoldingList foldings = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(twins); i++)
        PUSH(foldings, twins[i]);
    for (int32_t code = 0; code < END_OF_CASES; code++) {
        int32_t folded = changed_case((CaseChange){false}, changed_case((CaseChange){true}, code));
        if (folded != code && code != DOTTED_CAPITAL_I && code != DOTLESS_SMALL_I)
            PUSH(foldings, ((Folding){code, folded}));
    }
    return foldings;
}

CharacterSet set_in_any_case(CharacterSet set) {
    static FoldingList foldings;
    if (!foldings.count)
        foldings = all_foldings();
    /* First what the members fold to, then all that folds to those. */
    for (int is_back = 0; is_back < 2; is_back++) {
        CharacterSet wider = {0};
        for (int i = 0; i < set.count; i++)
            PUSH(wider, set.items[i]);
        for (int i = 0; i < foldings.count; i++) {
            int32_t ends[] = {foldings.items[i].from, foldings.items[i].to};
            if (set_contains(set, ends[is_back]))
                PUSH(wider, ((CharacterRange){ends[!is_back], ends[!is_back]}));
        }
        set = set_tidied(wider);
    }
    return set;
}

/* Files each assigned character under the name of its script, or else under both names of its category. */
static GHashTable *all_classes(bool of_scripts) {
    GHashTable *classes = arena_watch(g_hash_table_new(g_str_hash, g_str_equal), WATCH_KEEPS);
    g_auto(GStrv) names = g_strsplit(of_scripts ? scripts : categories, " ", -1);
    int count = (int)g_strv_length(names);
    CharacterSet *sets = NEW_ARRAY(CharacterSet, count);
    for (int32_t code = 0; code <= LAST_CHARACTER; code++) {
        int type = (int)g_unichar_type((gunichar)code);
        if (type == G_UNICODE_UNASSIGNED || (of_scripts && type == G_UNICODE_PRIVATE_USE))
            continue;
        int number = of_scripts ? (int)g_unichar_get_script((gunichar)code) : type;
        if (number < 0 || number >= count)
            continue;
        CharacterSet *set = &sets[number];
        if (set->count && set->items[set->count - 1].last == code - 1)
            set->items[set->count - 1].last = code;
        else
            PUSH(*set, ((CharacterRange){code, code}));
    }
    CharacterSet *group = NULL;
    for (int i = 0; i < count; i++) {
        g_hash_table_insert(classes, text_copy(names[i]), &sets[i]);
        if (of_scripts)
            continue;
        if (!group || names[i][0] != names[i - 1][0])
            g_hash_table_insert(classes, arena_format("%c", names[i][0]), group = NEW(CharacterSet));
        for (int k = 0; k < sets[i].count; k++)
            PUSH(*group, sets[i].items[k]);
        *group = set_tidied(*group);
    }
    return classes;
}

CharacterSet unicode_class(const char *name) {
    static GHashTable *classes[2];
    if (g_str_equal(name, "Any"))
        return set_complement((CharacterSet){0});
    for (int of_scripts = 0; of_scripts < 2; of_scripts++) {
        if (!classes[of_scripts])
            classes[of_scripts] = all_classes(of_scripts);
        const CharacterSet *found = g_hash_table_lookup(classes[of_scripts], name);
        if (found)
            return *found;
    }
    return (CharacterSet){0};
}
