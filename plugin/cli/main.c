#include "cli/cli.h"

/* The linker marks the ends of the section that COMMAND() fills. */
extern const struct subcommand *__start_subcommands[], *__stop_subcommands[];

#define EACH_COMMAND(command)                                                                      \
    for (const struct subcommand **command = __start_subcommands; command < __stop_subcommands;    \
         command++)

static const struct subcommand *chosen;

/* Prints the usage of the chosen command, or of all if none is chosen. Returns the status. */
static int usage(int status) {
    static const char *const HEADINGS[] = {"To look", "To steer",
                                           "For HTCondor and the action scripts"};
    FILE *out = status ? stderr : stdout;
    if (chosen) {
        flags_print_usage(out, chosen);
        return status;
    }
    fputs("Memory of this HTCondor node, slot by slot.\n"
          "Usage: slotmem COMMAND [FLAG]..., slotmem help [COMMAND], or slotmem --version\n",
          out);
    for (enum audience audience = 0; audience < COUNT_OF(HEADINGS); audience++) {
        fprintf(out, "\n%s:\n", HEADINGS[audience]);
        EACH_COMMAND (command)
            if ((*command)->audience == audience)
                flags_print_usage(out, *command);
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
static FILE *real_stdout;
static char *said;
static size_t said_length;

static int run_with_output_captured(void) {
    FILE *captured = open_memstream(&said, &said_length);
    if (!captured)
        return EXIT_FAILURE;
    real_stdout = stdout;
    stdout = captured;
    return chosen->run();
}

static int print_captured_output(int status) {
    FILE *captured = stdout;
    stdout = real_stdout;
    struct builder out = builder_begin_document();
    out.failed |= fclose(captured) != 0;
    put_number(&out, "exit_status", status);
    put_list(&out, "output");
    for (char *rest = said, *line; rest && (line = text_split(&rest, '\n'));)
        put_item(&out, "output", json_string(line));
    int printed = cli_show(&out, NULL, EXIT_SUCCESS);
    return status ? status : printed;
}

static bool asks_for_help(const char *word) {
    return text_equal(word, "help") || text_equal(word, "--help") || text_equal(word, "-h");
}

static int dispatch(int count, char **words) {
    if (count < 2)
        return usage(EXIT_USAGE);
    if (asks_for_help(words[1])) {
        bool known = count < 3 || asks_for_help(words[2]) || choose(words[2]);
        return known ? usage(EXIT_SUCCESS) : EXIT_USAGE;
    }
    if (text_equal(words[1], "--version") || text_equal(words[1], "-V")) {
        puts("slotmem " SLOTMEM_VERSION);
        return EXIT_SUCCESS;
    }
    if (!choose(words[1]))
        return EXIT_USAGE;
    enum flags_result result = flags_parse(chosen, &cli_json, count - 1, words + 1);
    if (result == FLAGS_BAD_VALUE)
        return EXIT_USAGE;
    if (result != FLAGS_GOOD)
        return usage(result == FLAGS_HELP ? EXIT_SUCCESS : EXIT_USAGE);
    return cli_json && chosen->audience == TO_STEER ? run_with_output_captured() : chosen->run();
}

void cli_exit(int status) {
    if (real_stdout)
        status = print_captured_output(status);
    if (fflush(stdout) == 0 && !ferror(stdout))
        exit(status);
    log_line(LOG_ERR, "cannot write the output: %s", strerror(errno));
    exit(EXIT_FAILURE);
}

int main(int count, char **arguments) {
    cli_exit(dispatch(count, arguments));
}
