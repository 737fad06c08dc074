#include "base/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 3, 0))) static bool fits(char *out, size_t size, const char *format,
                                                       va_list arguments) {
    int length = vsnprintf(out, size, format, arguments);
    return length >= 0 && (size_t)length < size;
}

bool text_format(char *out, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    bool whole = fits(out, size, format, arguments);
    va_end(arguments);
    return whole;
}

bool text_append(char *out, size_t size, const char *format, ...) {
    size_t length = strlen(out);
    va_list arguments;
    va_start(arguments, format);
    bool whole = fits(out + length, size - length, format, arguments);
    va_end(arguments);
    return whole;
}

struct formatted text_formatted(const char *format, ...) {
    struct formatted out;
    va_list arguments;
    va_start(arguments, format);
    if (!fits(out.text, sizeof out.text, format, arguments))
        out.text[0] = '\0';
    va_end(arguments);
    return out;
}

char *text_printed(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return length < 0 ? NULL : text;
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

void text_label(char *out, size_t size, const char *untrusted) {
    size_t i = 0;
    for (; i + 1 < size && untrusted[i]; i++) {
        char c = untrusted[i];
        bool letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
        out[i] = (char)(letter || is_digit(c) || strchr("._-+@#:", c) ? c : '_');
    }
    out[i] = '\0';
}

void text_line(char *out, size_t size, const char *untrusted) {
    size_t i = 0;
    for (; i + 1 < size && untrusted[i] && untrusted[i] != '\n'; i++)
        out[i] = (char)(untrusted[i] >= ' ' && untrusted[i] <= '~' ? untrusted[i] : '?');
    out[i] = '\0';
}

bool text_equal(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

uint64_t text_hash(const char *text, size_t length) {
    uint64_t sum = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < length; i++)
        sum = (sum ^ (unsigned char)text[i]) * UINT64_C(0x100000001b3);
    return sum;
}

const char *text_after(const char *text, const char *prefix) {
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_lists(const char *list, size_t length, const char *word) {
    size_t start = 0;
    for (size_t end = 0; end <= length; end++) {
        if (end < length && !strchr(", \n", list[end]))
            continue;
        if (end - start == strlen(word) && memcmp(list + start, word, end - start) == 0)
            return true;
        start = end + 1;
    }
    return false;
}

char *text_split(char **rest, char separator) {
    char *piece = *rest;
    if (!*piece)
        return NULL;
    char *end = strchrnul(piece, separator);
    *rest = *end ? end + 1 : end;
    *end = '\0';
    return piece;
}

bool text_digits(const char **cursor, uint64_t *out) {
    const char *at = *cursor;
    uint64_t number = 0;
    for (; is_digit(*at); at++)
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, (uint64_t)(*at - '0'), &number))
            return false;
    if (at == *cursor)
        return false;
    *cursor = at;
    *out = number;
    return true;
}

double text_number_after(const char *text, const char *words) {
    const char *at = strstr(text, words);
    uint64_t number;
    if (at)
        at += strlen(words) + strspn(at + strlen(words), " =:");
    return at && text_digits(&at, &number) && number <= INT32_MAX ? (double)number : NAN;
}

double text_field(const char *lines, const char *key) {
    for (const char *at = lines; (at = strstr(at, key)); at++) {
        const char *value = at + strlen(key);
        size_t blanks = strspn(value, " \t");
        if ((at != lines && at[-1] != '\n') || !blanks)
            continue;
        value += blanks;
        uint64_t number;
        return text_digits(&value, &number) && number <= INT64_MAX ? (double)number : NAN;
    }
    return NAN;
}
