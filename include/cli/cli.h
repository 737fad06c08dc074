/* The slotmem command. Each subcommand gets its own arguments and returns the exit status. */
#pragma once

#include "sample/sampler.h"
#include "store/json.h"

enum { EXIT_USAGE = 2 };

enum audience { TO_LOOK, TO_STEER, FOR_SCRIPTS };

struct subcommand {
    const char *name;
    int (*run)(int count, char **arguments);
    enum audience audience;
    const char *arguments, *purpose;
};

/* Adds `slotmem NAME`, run by the function command_NAME, so that a command is one file. */
#define COMMAND(name, ...)                                                                         \
    static const struct subcommand *subcommand_##name                                              \
        __attribute__((used, section("subcommands"))) = &(const struct subcommand) {               \
#name, command_##name, __VA_ARGS__                                                         \
    }

/* SLOTMEM_RUN_DIR and SLOTMEM_STATE_DIR, or the defaults. */
const char *cli_run_dir(void);
const char *cli_state_dir(void);

/* Opens a sampler that knows what collectd's does. False after printing why not. */
bool cli_open_sampler(struct sampler *sampler);

int cli_bad_argument(const char *command, const char *argument);

/* A flag's time, of 0 or more. False after printing why not. */
bool cli_parse_seconds(const char *flag, const char *text, double *out);

/* Releases the document. */
int cli_print_json(json_t *document);

/* A size in MiB for a table's cell, or "?" if it is unknown. */
struct shown cli_mib(double bytes);

/* A string of the document, made safe for a terminal, or "?" if it is unknown. */
struct shown cli_text(const json_t *object, const char *key);

/* status_text.c */
void status_print(const json_t *snapshot, bool with_processes);
