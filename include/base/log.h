#pragma once

#include <syslog.h>

/* Writes one line. Each program defines it: the plugins log to collectd, the command to stderr.
 * Text that a job could have written goes through text_label() or text_line() first. */
void log_line(int level, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Logs unless *said is set already, and sets it. */
#define LOG_ONCE(said, ...)                                                                        \
    do {                                                                                           \
        if (!*(said))                                                                              \
            log_line(__VA_ARGS__);                                                                 \
        *(said) = true;                                                                            \
    } while (0)
