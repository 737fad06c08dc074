/* Tables for people, laid out by libsmartcols. No cell is ever cut to fit a width, and every byte
 * of a cell that is not printable ASCII is shown as '?'. */
#pragma once

#include "cli/cli.h"

struct table {
    struct libscols_table *columns;
    VEC(struct table_note) notes;
    size_t rows; /* Those that are not printed yet. */
    int indent;
    bool failed;
};

/* A column is aligned to the right if its heading starts with '>'. Empty headings give no line. */
#define TABLE(...) table_begin((const char *const[]){__VA_ARGS__, NULL})
struct table table_begin(const char *const *headings);

/* The last cells may be left out. */
#define TABLE_ROW(table, ...) table_row(table, (const char *const[]){__VA_ARGS__, NULL})
void table_row(struct table *table, const char *const *cells);

/* Colours a cell of the latest row. */
void table_tone(struct table *table, size_t column, enum tone tone);

/* Adds a line under the latest row, which has no effect on the columns' widths. */
void table_note(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Prints the table and frees it. If memory has run out, the command ends with a failure. */
void table_print(struct table *table);
