#include "action/pause.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "store/json.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PAUSE_FILE "pause.json"

double pause_end(const char *dir) {
    char path[PATH_MAX];
    struct stat status;
    TEXT_FORMAT(path, "%s/%s", dir, PAUSE_FILE);
    if (lstat(path, &status) < 0)
        return 0;
    json_auto_t *document = document_load(dir, PAUSE_FILE, false);
    double end = get_number(document, "until");
    return isnan(end) ? INFINITY : end;
}

bool pause_is_on(const char *dir) {
    return pause_end(dir) > clock_wall();
}

static bool report(int error, const char *dir) {
    if (error)
        log_line(LOG_ERR, "cannot change %s/%s: %s%s", dir, PAUSE_FILE,
                 error == -EPERM ? "not permitted, or others can write that directory"
                                 : strerror(-error),
                 geteuid() ? " (this needs root)" : "");
    return !error;
}

bool pause_begin(const char *dir, double end) {
    struct builder out = builder_begin_document();
    put_number(&out, "until", end);
    json_auto_t *document = builder_end(&out);
    AUTO_FREE char *text = json_dumps(document, JSON_COMPACT);
    return report(text ? file_replace(dir, PAUSE_FILE, text, 0644) : -ENOMEM, dir);
}

bool pause_lift(const char *dir) {
    char path[PATH_MAX];
    TEXT_FORMAT(path, "%s/%s", dir, PAUSE_FILE);
    return report(unlink(path) == 0 || errno == ENOENT ? 0 : -errno, dir);
}
