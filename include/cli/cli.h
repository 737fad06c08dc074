/* The slotmem command. A subcommand runs once its flags are stored, and returns the exit status. */
#pragma once

#include "cli/flags.h"
#include "store/journal.h"
#include "store/paths.h"
#include "store/this_node.h"

/* With EXIT_NO the command worked, and its answer is no. With EXIT_NEVER, waiting will not help. */
enum { EXIT_USAGE = 2, EXIT_NO = 3, EXIT_NEVER = 4 };

/* Adds `slotmem NAME`, run by the function command_NAME, so that a command is one file. */
#define COMMAND(name, ...)                                                                         \
    static const struct subcommand *subcommand_##name                                              \
        __attribute__((used, section("subcommands"))) = &(const struct subcommand) {               \
#name, command_##name, __VA_ARGS__                                                         \
    }

/* For a misuse that the table of flags cannot express. Logs the problem, with the offending word
 * unless that is NULL, prints the command's usage, and returns EXIT_USAGE. */
int cli_bad_usage(const char *problem, const char *word);

/* Ends the command as returning this status from it would. */
_Noreturn void cli_exit(int status);

/* Visits each entry, oldest first. Returns false, after logging why, if it cannot be read. */
bool cli_read_journal(const char *dir, const char *name, journal_visitor *visit, void *context);

/* Adds "paused" and "paused_until". */
void cli_put_pause(struct builder *out);

/* Whether --json was given. A command that prints a stream of documents sets cli_json_lines, to
 * get one on each line. */
extern bool cli_json, cli_json_lines;

/* Ends the document, and prints it as JSON or with `print`. Returns `status` if that worked. */
int cli_show(struct builder *out, void (*print)(const json_t *), int status);

/* These give a member of a document as text that is safe for a terminal. */
struct shown cli_text(const json_t *object, const char *key); /* "?" if it is unknown. */
struct shown cli_time(const json_t *object, const char *key); /* A local date and time, or "?". */
struct shown cli_mib(const json_t *object, const char *key);  /* "896" for a table, or "?". */
struct shown cli_size(const json_t *object, const char *key); /* "896 MiB", or "unknown". */
struct shown cli_gib_hours(const json_t *object, const char *key); /* Of byte-seconds, or "?". */

/* "1 node", "3 nodes" or "? nodes". With NULL for the noun, the number alone. */
struct shown cli_count(const json_t *object, const char *key, const char *noun);

/* When the document's pause ends: a time, or "slotmem resume". */
struct shown cli_pause_end(const json_t *document);

/* Prints a label, and the text wrapped in a column beside it. */
void cli_paragraph(int indent, const char *label, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Whether the output is a terminal that understands escape codes. */
bool cli_is_screen(void);

enum tone { TONE_PLAIN, TONE_GOOD, TONE_WARNING, TONE_BAD };

/* The code that switches to a colour; "" unless the output is a terminal that wants colour. */
const char *cli_tone(enum tone tone);

/* Runs `slotmem explain --pid`, and returns the exit status. */
int explain_process(pid_t pid);

/* Runs `slotmem status --pool`, and returns the exit status. */
int status_pool(void);
