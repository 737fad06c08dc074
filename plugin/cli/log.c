/* In the command, the shared code's warnings and errors go to standard error. */
#include "base/system.h"

void log_line(int level, const char *format, ...) {
    if (level > LOG_WARNING)
        return;
    va_list arguments;
    va_start(arguments, format);
    fputs("slotmem: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}
