#include "base/log.h"
#include "base/text.h"
#include "cli/cli.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    int (*run)(int count, char **arguments);
    const char *arguments, *purpose;
} COMMANDS[] = {
    {"status", command_status, "[--processes] [--json]",
     "Show the node, each slot, and what ended jobs have left."},
    {"report", command_report, "[--json]",
     "Show what ended jobs wasted or exceeded, and the request_memory to use."},
    {"vacate", command_vacate, "[--grace TIME] SLOT GLOBAL_JOB_ID",
     "Evict that job, and only that one. The vacate script calls this."},
};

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

static void print_usage(FILE *out, const char *only) {
    if (!only)
        fputs("Memory of this HTCondor node, slot by slot.\n\n", out);
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        if (!only || text_equal(only, COMMANDS[i].name))
            fprintf(out, "slotmem %s %s\n    %s\n", COMMANDS[i].name, COMMANDS[i].arguments,
                    COMMANDS[i].purpose);
    if (!only)
        fputs("slotmem --help | --version\n", out);
}

int cli_bad_argument(const char *command, const char *argument) {
    char shown[128];
    text_line(shown, sizeof shown, argument ? argument : "");
    if (argument)
        log_line(LOG_ERR, "%s \"%s\"", command ? "unexpected argument" : "unknown command", shown);
    else
        log_line(LOG_ERR, "an argument is missing");
    print_usage(stderr, command);
    return EXIT_USAGE;
}

static bool asks_for_help(const char *argument) {
    return text_equal(argument, "--help") || text_equal(argument, "-h");
}

static int dispatch(int count, char **arguments) {
    if (count < 2 || asks_for_help(arguments[1]) || text_equal(arguments[1], "help")) {
        print_usage(count < 2 ? stderr : stdout, NULL);
        return count < 2 ? EXIT_USAGE : EXIT_SUCCESS;
    }
    if (text_equal(arguments[1], "--version")) {
        puts("slotmem " SLOTMEM_VERSION);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++) {
        if (!text_equal(arguments[1], COMMANDS[i].name))
            continue;
        for (int j = 2; j < count; j++)
            if (asks_for_help(arguments[j])) {
                print_usage(stdout, COMMANDS[i].name);
                return EXIT_SUCCESS;
            }
        return COMMANDS[i].run(count - 2, arguments + 2);
    }
    return cli_bad_argument(NULL, arguments[1]);
}

int main(int count, char **arguments) {
    int status = dispatch(count, arguments);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    log_line(LOG_ERR, "cannot write the output: %s", strerror(errno));
    return EXIT_FAILURE;
}
