#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/cli.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* The linker marks the ends of the section that COMMAND() fills. */
extern const struct subcommand *__start_subcommands[], *__stop_subcommands[];

#define EACH_COMMAND(command)                                                                      \
    for (const struct subcommand **command = __start_subcommands; command < __stop_subcommands;    \
         command++)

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
    static const char *const HEADINGS[] = {"To look", "To steer",
                                           "For HTCondor and the action scripts"};
    if (!only)
        fputs("Memory of this HTCondor node, slot by slot.\n"
              "Usage: slotmem COMMAND [--help], or slotmem --version\n",
              out);
    for (enum audience audience = 0; audience < COUNT_OF(HEADINGS); audience++) {
        bool headed = only;
        EACH_COMMAND (each) {
            const struct subcommand *command = *each;
            if (command->audience != audience || (only && !text_equal(only, command->name)))
                continue;
            if (!headed)
                fprintf(out, "\n%s:\n", HEADINGS[audience]);
            headed = true;
            fprintf(out, "  slotmem %s %s%s%s\n      %s\n", command->name, command->arguments,
                    audience == TO_STEER && command->arguments[0] ? " " : "",
                    audience == TO_STEER ? "[--json]" : "", command->purpose);
        }
    }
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

/* A command that steers has only its outcome to tell, so that is what --json gives. */
static int steer(const struct subcommand *command, int count, char **arguments) {
    int kept = 0;
    for (int i = 0; i < count; i++)
        if (!text_equal(arguments[i], "--json"))
            arguments[kept++] = arguments[i];
    if (kept == count)
        return command->run(count, arguments);
    AUTO_FREE char *said = NULL;
    size_t length;
    FILE *real = stdout;
    FILE *captured = open_memstream(&said, &length);
    if (!captured)
        return EXIT_FAILURE;
    stdout = captured;
    int status = command->run(kept, arguments);
    stdout = real;
    struct builder out = builder_begin_document();
    out.failed |= fclose(captured) != 0;
    put_number(&out, "exit_status", status);
    put_list(&out, "output");
    for (char *rest = said, *line; rest && (line = text_split(&rest, '\n'));)
        put_item(&out, "output", json_string(line));
    int printed = cli_print_json(builder_end(&out));
    return status ? status : printed;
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
    EACH_COMMAND (command) {
        if (!text_equal(arguments[1], (*command)->name))
            continue;
        for (int j = 2; j < count; j++)
            if (asks_for_help(arguments[j])) {
                print_usage(stdout, (*command)->name);
                return EXIT_SUCCESS;
            }
        return (*command)->audience == TO_STEER ? steer(*command, count - 2, arguments + 2)
                                                : (*command)->run(count - 2, arguments + 2);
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
