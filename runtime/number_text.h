/* Numbers to and from text, with neither libc nor a locale. Both directions are exact, through long decimals. */
#pragma once

#include "scalar.h"

enum { ONNXCC_SIGNED, ONNXCC_UNSIGNED, ONNXCC_REAL };

/* No double, nor any point halfway between two, has 800 digits. Scaling one adds fewer than that again. */
enum { ONNXCC_READ_DIGITS = 800, ONNXCC_DECIMAL_DIGITS = 2 * ONNXCC_READ_DIGITS };

/* An integer times ten to the `exponent`. The lowest digit comes first, and the highest is not 0. */
typedef struct {
    uint8_t *digits;
    int count, exponent;
} onnxcc_decimal;

/* The digit that stands for ten to the `power`. */
ONNXCC_INLINE unsigned onnxcc_digit_at(const onnxcc_decimal *number, int power) {
    int place = power - number->exponent;
    return place >= 0 && place < number->count ? number->digits[place] : 0;
}

ONNXCC_INLINE bool onnxcc_has_digits_below(const onnxcc_decimal *number, int power) {
    for (int i = 0; i < number->count && i + number->exponent < power; i++)
        if (number->digits[i])
            return true;
    return false;
}

/* The digits from ten to the `power` up, as an integer. False if that overflows. */
ONNXCC_INLINE bool onnxcc_digits_from(const onnxcc_decimal *number, int power, uint64_t *value) {
    *value = 0;
    for (int i = number->count ? number->count + number->exponent : power; i-- > power;) {
        unsigned digit = onnxcc_digit_at(number, i);
        if (*value > (UINT64_MAX - digit) / 10)
            return false;
        *value = *value * 10 + digit;
    }
    return true;
}

ONNXCC_INLINE void onnxcc_extend_decimal(onnxcc_decimal *number, uint64_t high_digits) {
    for (; high_digits; high_digits /= 10)
        number->digits[number->count++] = (uint8_t)(high_digits % 10);
}

/* Multiplies by two to the `power`. To halve is to multiply by 5 and move the point. */
ONNXCC_INLINE void onnxcc_scale_decimal(onnxcc_decimal *number, int power) {
    number->exponent += power < 0 ? power : 0;
    for (int left = power < 0 ? -power : power; left > 0;) {
        uint64_t factor = 1, carry = 0;
        for (; left > 0 && factor < UINT64_MAX / 50; left--)
            factor *= power < 0 ? 5 : 2;
        for (int i = 0; i < number->count; i++, carry /= 10) {
            carry += number->digits[i] * factor;
            number->digits[i] = (uint8_t)(carry % 10);
        }
        onnxcc_extend_decimal(number, carry);
    }
}

ONNXCC_INLINE const char *onnxcc_past_blanks(const char *at) {
    while (*at == ' ' || (*at >= '\t' && *at <= '\r'))
        at++;
    return at;
}

/* Whether the text is that lower-case word in any case, and then only blanks. */
ONNXCC_INLINE bool onnxcc_spells(const char *at, const char *word) {
    for (; *word && (*at | 0x20) == *word; word++)
        at++;
    return !*word && !*onnxcc_past_blanks(at);
}

/* Reads all of a text such as 12.5e-3, which has no sign. */
ONNXCC_INLINE bool onnxcc_read_decimal(const char *at, onnxcc_decimal *number) {
    const char *start = at;
    bool is_past_point = false;
    int64_t exponent = 0, written = 0;
    int count = 0;
    /* The digits are filled downwards. Of those that do not fit, it matters only whether any is not 0. */
    uint8_t *top = number->digits + ONNXCC_READ_DIGITS;
    for (; (*at >= '0' && *at <= '9') || (*at == '.' && !is_past_point); at++) {
        exponent -= is_past_point;
        if (*at == '.') {
            is_past_point = true;
        } else if (count == ONNXCC_READ_DIGITS) {
            top[-count] |= *at != '0';
            exponent++;
        } else if (count > 0 || *at != '0') {
            top[-++count] = (uint8_t)(*at - '0');
        }
    }
    if (at - start == is_past_point)
        return false;
    if (*at == 'e' || *at == 'E') {
        bool is_negative = *++at == '-';
        at += *at == '-' || *at == '+';
        for (start = at; *at >= '0' && *at <= '9'; at++)
            written = written < INT64_MAX / 100 ? written * 10 + (*at - '0') : written;
        if (at == start)
            return false;
        exponent += is_negative ? -written : written;
    }
    *number = (onnxcc_decimal){top - count, count, exponent < -9999 ? -9999 : exponent > 9999 ? 9999 : (int)exponent};
    return !*onnxcc_past_blanks(at);
}

/* The bits of the nearest double. */
ONNXCC_INLINE uint64_t onnxcc_round_decimal(onnxcc_decimal *number) {
    const uint64_t infinity = (uint64_t)0x7ff << 52;
    int magnitude = number->count + number->exponent, length = 0;
    if (number->count == 0 || magnitude < -324)
        return 0;
    if (magnitude > 309)
        return infinity;
    /* This brings 56 to 62 bits before the point. */
    int power = 60 - (int)((int32_t)magnitude * 33219 / 10000);
    uint64_t bits;
    onnxcc_scale_decimal(number, power);
    onnxcc_digits_from(number, 0, &bits);
    bits |= onnxcc_has_digits_below(number, 0);
    while (bits >> length)
        length++;
    int dropped = length - 53 > power - 1074 ? length - 53 : power - 1074;
    bits = dropped > 63 ? 0 : ((uint64_t)(dropped - power + 1074) << 52) + onnxcc_shift_rounding(bits, dropped);
    return bits < infinity ? bits : infinity;
}

/* Reads texts as 64-bit numbers; an integer drops its fraction. The second output is scratch for a decimal. Sizes: the
   number of texts and the kind of number. */
ONNXCC_INLINE int onnxcc_read_numbers(ONNXCC_ROUTINE_PARAMETERS) {
    for (ptrdiff_t i = 0; i < sizes[0]; i++) {
        const char *at = onnxcc_past_blanks(((const onnxcc_text *)inputs[0])[i]);
        uint64_t is_negative = *at == '-', bits;
        at += *at == '-' || *at == '+';
        onnxcc_decimal number = {outputs[1], 0, 0};
        bool is_decimal = onnxcc_read_decimal(at, &number);
        if (sizes[1] != ONNXCC_REAL) {
            uint64_t most = sizes[1] == ONNXCC_SIGNED ? INT64_MAX + is_negative : UINT64_MAX;
            if (!is_decimal || !onnxcc_digits_from(&number, 0, &bits) || bits > most)
                return ONNXCC_BAD_TEXT;
            ((uint64_t *)outputs[0])[i] = is_negative ? 0 - bits : bits;
            continue;
        }
        if (is_decimal)
            bits = onnxcc_round_decimal(&number);
        else if (onnxcc_spells(at, "inf") || onnxcc_spells(at, "infinity"))
            bits = (uint64_t)0x7ff << 52;
        else if (onnxcc_spells(at, "nan"))
            bits = (uint64_t)0xfff << 51;
        else
            return ONNXCC_BAD_TEXT;
        ((double *)outputs[0])[i] = onnxcc_double_from_bits(bits | is_negative << 63);
    }
    (void)heap;
    return ONNXCC_OK;
}

/* Writes the digits from ten to the `high` down to ten to the `low`, with a point after the units if more follow. */
ONNXCC_INLINE char *onnxcc_write_digits(char *to, const onnxcc_decimal *number, int high, int low) {
    for (int power = high; power >= low; power--) {
        if (power == -1)
            *to++ = '.';
        *to++ = (char)('0' + onnxcc_digit_at(number, power));
    }
    return to;
}

ONNXCC_INLINE char *onnxcc_write_integer(char *to, uint64_t value, int least_digits, uint8_t *scratch) {
    onnxcc_decimal number = {scratch, 0, 0};
    onnxcc_extend_decimal(&number, value);
    return onnxcc_write_digits(to, &number, (number.count > least_digits ? number.count : least_digits) - 1, 0);
}

/* Writes a finite double, given by its bits without the sign, as printf does for %.8g. */
ONNXCC_INLINE char *onnxcc_write_real(char *to, uint64_t bits, uint8_t *scratch) {
    if (bits == 0)
        return onnxcc_write_integer(to, 0, 1, scratch);
    onnxcc_decimal number = {scratch, 0, 0};
    int exponent = bits >> 52 ? (int)(bits >> 52) - 1 : 0;
    /* A float has far fewer digits without the zeros that it was widened by. */
    for (bits -= (uint64_t)exponent << 52; bits % 16 == 0; bits /= 16)
        exponent += 4;
    onnxcc_extend_decimal(&number, bits);
    onnxcc_scale_decimal(&number, exponent - 1074);
    int last = number.count + number.exponent - 8;
    unsigned next = onnxcc_digit_at(&number, last - 1);
    uint64_t kept;
    onnxcc_digits_from(&number, last, &kept);
    kept += next > 5 || (next == 5 && (kept % 2 || onnxcc_has_digits_below(&number, last - 1)));
    for (; kept % 10 == 0; kept /= 10)
        last++;
    number = (onnxcc_decimal){scratch, 0, last};
    onnxcc_extend_decimal(&number, kept);
    int first = number.count + last - 1;
    if (first >= -4 && first < 8)
        return onnxcc_write_digits(to, &number, first > 0 ? first : 0, last < 0 ? last : 0);
    number.exponent -= first;
    to = onnxcc_write_digits(to, &number, 0, number.exponent);
    *to++ = 'e';
    *to++ = first < 0 ? '-' : '+';
    return onnxcc_write_integer(to, (uint64_t)(first < 0 ? -first : first), 2, scratch);
}

/* The reverse of onnxcc_read_numbers, with the same scratch and sizes. */
ONNXCC_INLINE int onnxcc_write_numbers(ONNXCC_ROUTINE_PARAMETERS) {
    const uint64_t infinity = (uint64_t)0x7ff << 52;
    for (ptrdiff_t i = 0; i < sizes[0]; i++) {
        char text[24] = {'-'};
        uint64_t bits;
        memcpy(&bits, (const char *)inputs[0] + i * 8, 8);
        uint64_t magnitude = bits << 1 >> 1;
        bool is_real = sizes[1] == ONNXCC_REAL, is_nan = is_real && magnitude > infinity;
        bool is_negative = sizes[1] != ONNXCC_UNSIGNED && bits >> 63 && !is_nan;
        char *end = text + is_negative;
        if (!is_real)
            end = onnxcc_write_integer(end, is_negative ? 0 - bits : bits, 1, outputs[1]);
        else if (magnitude < infinity)
            end = onnxcc_write_real(end, magnitude, outputs[1]);
        else
            end = (char *)memcpy(end, is_nan ? "NaN" : "INF", 4) + 3;
        char *room = onnxcc_text_room(heap, end - text + 1);
        if (!room)
            return ONNXCC_NO_ROOM;
        ((onnxcc_text *)outputs[0])[i] = memcpy(room, text, (size_t)(end - text + 1));
    }
    return ONNXCC_OK;
}
