#include "action/result.h"

#include "base/system.h"

struct result result_of(enum result_kind kind, const char *format, ...) {
    struct result result = {kind, ""};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

struct result result_of_silent_startd(const char *problem) {
    log_line(LOG_WARNING, "%s", problem);
    return result_of(RESULT_RETRY_SOON, "the startd does not answer");
}
