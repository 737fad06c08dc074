#include "schedd/liveness.h"

#include "base/system.h"
#include "store/json.h"

#define LIVENESS_FILE "slotmem-resizer.json"

enum { BEHIND_SECONDS = 3 * LIVENESS_SECONDS, FILE_LIMIT = 4096 };

void liveness_write(const struct schedd_settings *settings, double caught_up_uptime, bool paused,
                    const char *problem) {
    static bool failing;
    struct builder out = builder_begin_document();
    put_number(&out, "pid", getpid());
    put_number(&out, "uptime", floor(caught_up_uptime));
    put_text(&out, "settings", settings_describe(settings).text);
    put_flag(&out, "paused", paused);
    put_text(&out, "problem", problem);
    document_save(settings->log_dir, LIVENESS_FILE, builder_end(&out), 0644, &failing);
}

void liveness_remove(const struct schedd_settings *settings) {
    unlink(FORMAT("%s/" LIVENESS_FILE, settings->log_dir));
}

/* document_load() would refuse the file, since it is neither root's nor the reader's. */
struct liveness liveness_read(const struct schedd_settings *settings) {
    AUTO_FREE char *text = NULL;
    file_load(AT_FDCWD, FORMAT("%s/" LIVENESS_FILE, settings->log_dir), FILE_LIMIT, &text);
    json_auto_t *document = text ? json_loads(text, 0, NULL) : NULL;
    struct liveness liveness = {.age_seconds = clock_uptime() - get_number(document, "uptime")};
    text_line(liveness.settings, sizeof liveness.settings, get_text(document, "settings"));
    text_line(liveness.problem, sizeof liveness.problem, get_text(document, "problem"));
    uint64_t pid = get_count(document, "pid");
    if (!pid || pid > INT32_MAX || !(liveness.age_seconds >= 0) ||
        (kill((pid_t)pid, 0) < 0 && errno == ESRCH))
        liveness.state = LIVENESS_DEAD;
    else if (liveness.age_seconds > BEHIND_SECONDS)
        liveness.state = LIVENESS_BEHIND;
    else
        liveness.state = get_flag(document, "paused") ? LIVENESS_PAUSED : LIVENESS_FOLLOWING;
    return liveness;
}
