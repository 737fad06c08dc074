#include "cli/cli.h"

/* The linker marks the ends of the section that COMMAND() fills. */
extern const struct subcommand *__start_subcommands[], *__stop_subcommands[];

#define EACH_COMMAND(command)                                                                      \
    for (const struct subcommand **command = __start_subcommands; command < __stop_subcommands;    \
         command++)

bool cli_json, cli_json_lines;
static const struct subcommand *chosen;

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

static void print_command(FILE *out, const struct subcommand *command) {
    fprintf(out, "  slotmem %s", command->name);
    flags_print(out, command->flags);
    fprintf(out, "%s\n      %s\n", command->audience == FOR_SCRIPTS ? "" : " [--json]",
            command->purpose);
}

/* Prints the usage of the chosen command, or of all if none is chosen. Returns the status. */
static int usage(int status) {
    static const char *const HEADINGS[] = {"To look", "To steer",
                                           "For HTCondor and the action scripts"};
    FILE *out = status ? stderr : stdout;
    if (chosen) {
        print_command(out, chosen);
        return status;
    }
    fputs("Memory of this HTCondor node, slot by slot.\n"
          "Usage: slotmem COMMAND [FLAG]..., slotmem help [COMMAND], or slotmem --version\n",
          out);
    for (enum audience audience = 0; audience < COUNT_OF(HEADINGS); audience++) {
        fprintf(out, "\n%s:\n", HEADINGS[audience]);
        EACH_COMMAND (command)
            if ((*command)->audience == audience)
                print_command(out, *command);
    }
    return status;
}

int cli_bad_usage(const char *problem, const char *word) {
    if (word)
        flags_log_unknown(problem, word, NULL);
    else
        log_line(LOG_ERR, "%s", problem);
    return usage(EXIT_USAGE);
}

static bool choose(const char *name) {
    const char *names[64] = {"help", "--help", "--version"};
    size_t count = 3;
    EACH_COMMAND (command) {
        if (text_equal(name, (*command)->name))
            chosen = *command;
        if (count < COUNT_OF(names) - 1)
            names[count++] = (*command)->name;
    }
    if (!chosen) {
        flags_log_unknown("unknown command", name, names);
        fputs("`slotmem help` lists the commands.\n", stderr);
    }
    return chosen;
}

/* A command that changes something prints only sentences, so --json wraps those and its status. */
static int run_with_output_as_json(void) {
    AUTO_FREE char *said = NULL;
    size_t length;
    FILE *real = stdout;
    FILE *captured = open_memstream(&said, &length);
    if (!captured)
        return EXIT_FAILURE;
    stdout = captured;
    int status = chosen->run();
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

static bool asks_for_help(const char *word) {
    return text_equal(word, "help") || text_equal(word, "--help") || text_equal(word, "-h");
}

static int dispatch(int count, char **words) {
    if (count < 2)
        return usage(EXIT_USAGE);
    if (asks_for_help(words[1]))
        return count < 3 || asks_for_help(words[2]) || choose(words[2]) ? usage(EXIT_SUCCESS)
                                                                        : EXIT_USAGE;
    if (text_equal(words[1], "--version") || text_equal(words[1], "-V")) {
        puts("slotmem " SLOTMEM_VERSION);
        return EXIT_SUCCESS;
    }
    if (!choose(words[1]))
        return EXIT_USAGE;
    bool *json = chosen->audience == FOR_SCRIPTS ? NULL : &cli_json;
    switch (flags_parse(chosen->flags, json, count - 1, words + 1)) {
    case FLAGS_GOOD:
        return cli_json && chosen->audience == TO_STEER ? run_with_output_as_json() : chosen->run();
    case FLAGS_HELP:
        return usage(EXIT_SUCCESS);
    case FLAGS_BAD_USAGE:
        return usage(EXIT_USAGE);
    default:
        return EXIT_USAGE;
    }
}

int main(int count, char **arguments) {
    int status = dispatch(count, arguments);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    log_line(LOG_ERR, "cannot write the output: %s", strerror(errno));
    return EXIT_FAILURE;
}
