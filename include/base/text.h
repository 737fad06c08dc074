/* Bounded strings, and making untrusted ones harmless. Outputs are always terminated. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TEXT_COPY(array, from) text_format(array, sizeof(array), "%s", from)
#define TEXT_FORMAT(array, ...) text_format(array, sizeof(array), __VA_ARGS__)
#define TEXT_APPEND(array, ...) text_append(array, sizeof(array), __VA_ARGS__)
#define TEXT_LABEL(array, from) text_label(array, sizeof(array), from)

/* Both return false when the text was cut short. */
bool text_format(char *out, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool text_append(char *out, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Formats a path or a message in place of an argument. It lasts until the end of the expression.
 * Text that would be longer than a path can be comes out empty. */
#define FORMAT(...) text_formatted(__VA_ARGS__).text
struct formatted {
    char text[4096];
} text_formatted(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Formats a text of any length, for the caller to free. NULL if memory has run out. */
char *text_printed(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Keeps ASCII letters, digits and ._-+@#: and turns every other byte into '_'. The result is
 * plain text in an identifier, a label, a ClassAd string, a shell word and a terminal. */
void text_label(char *out, size_t size, const char *untrusted);

/* Keeps printable ASCII up to the first line's end, and turns every other byte into '?'. */
void text_line(char *out, size_t size, const char *untrusted);

bool text_equal(const char *a, const char *b);

/* The 64-bit FNV-1a hash. */
uint64_t text_hash(const char *text, size_t length);

/* What follows the prefix, or NULL if the text does not start with it. */
const char *text_after(const char *text, const char *prefix);

/* Whether the word is in a list that commas, blanks or line ends divide. */
bool text_lists(const char *list, size_t length, const char *word);

/* Cuts the next piece off *rest in place. NULL at the end. */
char *text_split(char **rest, char separator);

/* Reads decimal digits and moves past them. False if there are none, or too many. */
bool text_digits(const char **cursor, uint64_t *out);

/* The whole number that follows the words, past any blanks, '=' and ':'; else NaN. */
double text_number_after(const char *text, const char *words);

/* The number on the line that starts with the key, as in "MemFree:  12 kB"; else NaN. */
double text_field(const char *lines, const char *key);
