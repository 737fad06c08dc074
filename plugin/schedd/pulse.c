#include "schedd/pulse.h"

#include "base/system.h"
#include "store/json.h"

#define PULSE_FILE "slotmem-resizer.json"

enum { BEHIND_SECONDS = 3 * PULSE_SECONDS, FILE_LIMIT = 4096 };

void pulse_write(const struct schedd_settings *settings, double caught_up_uptime, bool paused,
                 const char *problem) {
    static bool failing;
    struct builder out = builder_begin_document();
    put_number(&out, "pid", getpid());
    put_number(&out, "uptime", floor(caught_up_uptime));
    put_text(&out, "settings", settings_describe(settings).text);
    put_flag(&out, "paused", paused);
    put_text(&out, "problem", problem);
    document_save(settings->log_dir, PULSE_FILE, builder_end(&out), 0644, &failing);
}

void pulse_remove(const struct schedd_settings *settings) {
    unlink(FORMAT("%s/" PULSE_FILE, settings->log_dir));
}

/* document_load() would refuse the file, since it is neither root's nor the reader's. */
struct pulse pulse_read(const struct schedd_settings *settings) {
    AUTO_FREE char *text = NULL;
    file_load(AT_FDCWD, FORMAT("%s/" PULSE_FILE, settings->log_dir), FILE_LIMIT, &text);
    json_auto_t *document = text ? json_loads(text, 0, NULL) : NULL;
    struct pulse pulse = {.age_seconds = clock_uptime() - get_number(document, "uptime")};
    text_line(pulse.settings, sizeof pulse.settings, get_text(document, "settings"));
    text_line(pulse.problem, sizeof pulse.problem, get_text(document, "problem"));
    uint64_t pid = get_count(document, "pid");
    if (!pid || pid > INT32_MAX || !(pulse.age_seconds >= 0) ||
        (kill((pid_t)pid, 0) < 0 && errno == ESRCH))
        pulse.state = PULSE_DEAD;
    else if (pulse.age_seconds > BEHIND_SECONDS)
        pulse.state = PULSE_BEHIND;
    else
        pulse.state = get_flag(document, "paused") ? PULSE_PAUSED : PULSE_FOLLOWING;
    return pulse;
}
