#include "cli/table.h"

#include <libsmartcols/libsmartcols.h>

/* A report can have a million rows, so they are laid out and printed so many at a time. */
enum { MAX_ROWS = 10000, MAX_CELL = 1024 };

struct table_note {
    size_t row;
    char text[320];
};

struct table table_begin(const char *const *headings) {
    struct table table = {.columns = scols_new_table()};
    table.failed = !table.columns || scols_table_set_column_separator(table.columns, "  ") < 0;
    if (table.failed)
        return table;
    bool any_heading = false;
    for (; *headings; headings++) {
        const char *right = text_after(*headings, ">");
        const char *heading = right ?: *headings;
        any_heading |= heading[0] != '\0';
        table.failed |=
            !scols_table_new_column(table.columns, heading, 0, right ? SCOLS_FL_RIGHT : 0);
    }
    /* For a terminal, the library would cut cells or spread a row over several lines. */
    scols_table_set_termforce(table.columns, SCOLS_TERMFORCE_NEVER);
    scols_table_enable_colors(table.columns, true);
    scols_table_enable_noheadings(table.columns, !any_heading);
    return table;
}

/* The library pads the cells before an empty last one. */
static void print_line(int indent, const char *line) {
    size_t length = strlen(line);
    while (length && line[length - 1] == ' ')
        length--;
    printf("%*s%.*s\n", indent, "", (int)length, line);
}

/* The library has no line that spans the columns, so the notes go in between its lines. */
static void print_rows(struct table *table) {
    AUTO_FREE char *text = NULL;
    if (table->failed || (table->rows && scols_print_table_to_string(table->columns, &text) < 0)) {
        log_line(LOG_ERR, "out of memory");
        cli_exit(EXIT_FAILURE);
    }
    size_t row = scols_table_is_noheadings(table->columns) ? 1 : 0;
    size_t note = 0;
    for (char *rest = text, *line; rest && (line = text_split(&rest, '\n')); row++) {
        print_line(table->indent, line);
        for (; note < table->notes.count && table->notes.at[note].row == row; note++)
            print_line(table->indent + 4, table->notes.at[note].text);
    }
    scols_table_remove_lines(table->columns);
    scols_table_enable_noheadings(table->columns, true);
    table->rows = table->notes.count = 0;
}

/* Pads a batch's first row to the widths of the last batch, so that a column moves only for a
 * wider cell. The library ignores a width hint unless it prints for a terminal. */
static void keep_widths(struct table *table, struct libscols_line *line) {
    for (size_t i = 0; !table->failed && i < scols_table_get_ncols(table->columns); i++) {
        struct libscols_column *column = scols_table_get_column(table->columns, i);
        int width = (int)scols_column_get_width(column);
        char padded[MAX_CELL];
        TEXT_FORMAT(padded, "%*s", scols_column_is_right(column) ? width : -width,
                    scols_cell_get_data(scols_line_get_cell(line, i)) ?: "");
        table->failed = scols_line_set_data(line, i, padded) < 0;
    }
}

void table_row(struct table *table, const char *const *cells) {
    bool full = table->rows == MAX_ROWS;
    if (full || table->failed)
        print_rows(table);
    struct libscols_line *line = scols_table_new_line(table->columns, NULL);
    table->failed = !line;
    table->rows++;
    for (size_t i = 0; !table->failed && cells[i]; i++) {
        char shown[MAX_CELL];
        text_line(shown, sizeof shown, cells[i]);
        table->failed = scols_line_set_data(line, i, shown) < 0;
    }
    if (full)
        keep_widths(table, line);
}

void table_tone(struct table *table, size_t column, enum tone tone) {
    const char *code = cli_tone(tone);
    if (table->failed || tone == TONE_PLAIN || !code[0])
        return;
    struct libscols_line *line = scols_table_get_line(table->columns, table->rows - 1);
    scols_cell_set_color(scols_line_get_cell(line, column), code);
}

void table_note(struct table *table, const char *format, ...) {
    struct table_note note = {.row = table->rows};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note.text, sizeof note.text, format, arguments);
    va_end(arguments);
    text_line(note.text, sizeof note.text, note.text);
    table->failed |= !VEC_ADD(&table->notes, note);
}

void table_print(struct table *table) {
    print_rows(table);
    scols_unref_table(table->columns);
    VEC_FREE(&table->notes);
}
