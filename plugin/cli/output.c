/* How the commands print their documents, as JSON or for a person. */
#include "cli/cli.h"

#include <time.h>

enum { PAGE_WIDTH = 80 };

bool cli_json, cli_json_lines;

int cli_show(struct builder *out, void (*print)(const json_t *), int status) {
    json_auto_t *document = builder_end(out);
    if (!document) {
        log_line(LOG_ERR, "out of memory");
        return EXIT_FAILURE;
    }
    size_t layout = JSON_INDENT(cli_json_lines ? 0 : 2) | JSON_REAL_PRECISION(13);
    if (!cli_json)
        print(document);
    else if (json_dumpf(document, stdout, layout) < 0 || putchar('\n') < 0)
        return EXIT_FAILURE;
    return status;
}

struct shown cli_text(const json_t *object, const char *key) {
    struct shown out = {"?"};
    if (get_text(object, key)[0])
        GET_LABEL(out.text, object, key);
    return out;
}

struct shown cli_time(const json_t *object, const char *key) {
    double seconds = get_number(object, key);
    struct shown out = {"?"};
    struct tm parts;
    if (seconds >= 0 && seconds < 1e11 && localtime_r(&(time_t){(time_t)seconds}, &parts))
        strftime(out.text, sizeof out.text, "%F %T", &parts);
    return out;
}

struct shown cli_mib(const json_t *object, const char *key) {
    struct shown out = {"?"};
    if (!isnan(get_number(object, key)))
        TEXT_FORMAT(out.text, "%.0f", get_number(object, key) / MIB);
    return out;
}

struct shown cli_size(const json_t *object, const char *key) {
    struct shown out = {"unknown"};
    if (!isnan(get_number(object, key)))
        TEXT_FORMAT(out.text, "%.0f MiB", get_number(object, key) / MIB);
    return out;
}

struct shown cli_gib_hours(const json_t *object, const char *key) {
    struct shown out = {"?"};
    if (!isnan(get_number(object, key)))
        TEXT_FORMAT(out.text, "%.2f", get_number(object, key) / GIB / 3600);
    return out;
}

struct shown cli_count(const json_t *object, const char *key, const char *noun) {
    double count = get_number(object, key);
    struct shown out = {"?"};
    if (!isnan(count))
        TEXT_FORMAT(out.text, "%.0f", count);
    if (noun)
        TEXT_APPEND(out.text, " %s%s", noun, count == 1 ? "" : "s");
    return out;
}

struct shown cli_pause_end(const json_t *document) {
    bool ends = !isnan(get_number(document, "paused_until"));
    return ends ? cli_time(document, "paused_until") : (struct shown){"slotmem resume"};
}

void cli_paragraph(int indent, const char *label, const char *format, ...) {
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    int column = indent ? printf("%-*s ", indent - 1, label) : 0;
    char *rest = text;
    const char *gap = "";
    for (const char *word; (word = text_split(&rest, ' ')); gap = " ") {
        if (gap[0] && column + 1 + (int)strlen(word) > PAGE_WIDTH)
            column = printf("\n%*s%s", indent, "", word) - 1;
        else
            column += printf("%s%s", gap, word);
    }
    putchar('\n');
}

bool cli_is_screen(void) {
    const char *terminal = getenv("TERM");
    return terminal && !text_equal(terminal, "dumb") && isatty(STDOUT_FILENO);
}

const char *cli_tone(enum tone tone) {
    static const char *const CODES[] = {"\033[0m", "\033[32m", "\033[33m", "\033[1;31m"};
    const char *no_color = getenv("NO_COLOR");
    return cli_is_screen() && !(no_color && no_color[0]) ? CODES[tone] : "";
}
