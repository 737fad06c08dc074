#include "cli/look.h"

#include "store/heartbeat.h"
#include "store/snapshot.h"

enum { PAGE_WIDTH = 80 };

json_t *cli_collectd_snapshot(const struct sampler *sampler) {
    json_t *snapshot =
        document_load_for_boot(cli_run_dir(), SNAPSHOT_FILE, sampler->host.boot_id, false);
    if (heartbeat_freshness(snapshot) != SAMPLE_STALLED)
        return snapshot;
    json_decref(snapshot);
    return NULL;
}

json_t *cli_snapshot(struct sampler *sampler) {
    json_t *snapshot = sampler->host.can_inspect ? NULL : cli_collectd_snapshot(sampler);
    if (snapshot)
        return snapshot;
    sampler_run_to_rest(sampler);
    struct builder out = snapshot_begin(sampler, sampler->host.can_inspect);
    return builder_end(&out);
}

int cli_show(json_t *document, void (*print)(const json_t *), int status) {
    if (!document) {
        log_line(LOG_ERR, "out of memory");
        return EXIT_FAILURE;
    }
    if (cli_json)
        return cli_print_json(document) == EXIT_SUCCESS ? status : EXIT_FAILURE;
    print(document);
    json_decref(document);
    return status;
}

struct shown cli_size(const json_t *object, const char *key) {
    struct shown out = {"unknown"};
    if (!isnan(get_number(object, key)))
        TEXT_FORMAT(out.text, "%.0f MiB", get_number(object, key) / MIB);
    return out;
}

void cli_paragraph(int indent, const char *label, const char *format, ...) {
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    printf("%-*s", indent - 1, label);
    int column = indent - 1;
    char *rest = text;
    for (const char *word; (word = text_split(&rest, ' '));) {
        if (column >= indent && column + 1 + (int)strlen(word) > PAGE_WIDTH)
            column = printf("\n%*s", indent - 1, "") - 1;
        column += printf(" %s", word);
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
