/* The slotmem command. A subcommand runs once its flags are stored, and returns the exit status. */
#pragma once

#include "cli/flags.h"
#include "condor/startd.h"
#include "sample/sampler.h"
#include "store/json.h"

enum { EXIT_USAGE = 2 };

/* Every command takes --json, except those for scripts. */
enum audience { TO_LOOK, TO_STEER, FOR_SCRIPTS };

struct subcommand {
    const char *name;
    int (*run)(void);
    enum audience audience;
    const struct flag *flags; /* NULL if it has none. */
    const char *purpose;
};

/* Adds `slotmem NAME`, run by the function command_NAME, so that a command is one file. */
#define COMMAND(name, ...)                                                                         \
    static const struct subcommand *subcommand_##name                                              \
        __attribute__((used, section("subcommands"))) = &(const struct subcommand) {               \
#name, command_##name, __VA_ARGS__                                                         \
    }

/* These return SLOTMEM_RUN_DIR and SLOTMEM_STATE_DIR, or the defaults. */
const char *cli_run_dir(void);
const char *cli_state_dir(void);

/* Opens a sampler with the state that collectd has saved. Returns false after logging why not. */
bool cli_open_sampler(struct sampler *sampler);

/* Finds the startd with its own tools and config, as far as the sampler knows them. */
bool cli_open_startd(struct condor *condor, const struct sampler *sampler);

/* Whether --json was given. */
extern bool cli_json;

/* A command that prints a stream of documents sets this, to get one on each line. */
extern bool cli_json_lines;

/* For a misuse that the table of flags cannot express. Logs the problem, with the offending word
 * unless that is NULL, prints the command's usage, and returns EXIT_USAGE. */
int cli_bad_usage(const char *problem, const char *word);

/* Prints the document and releases it. Returns an exit status. */
int cli_print_json(json_t *document);

/* A size in MiB for a table's cell, or "?" if it is unknown. */
struct shown cli_mib(double bytes);

/* A string of the document, made safe for a terminal, or "?" if it is unknown. */
struct shown cli_text(const json_t *object, const char *key);

/* status_text.c */
void status_print(const json_t *snapshot, bool with_processes);
