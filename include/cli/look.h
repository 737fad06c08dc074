/* These are shared by the commands that show something and change nothing. */
#pragma once

#include "cli/cli.h"

/* With these the command worked, and its answer is no. With EXIT_NEVER, waiting will not help. */
enum { EXIT_NO = 3, EXIT_NEVER = 4 };

/* Returns collectd's latest snapshot, or NULL if collectd has stopped updating it. */
json_t *cli_collectd_snapshot(const struct sampler *sampler);

/* Measures the node for root. Other users get collectd's snapshot. NULL means out of memory. */
json_t *cli_snapshot(struct sampler *sampler);

/* Prints the document as JSON or with `print`, and releases it. Returns `status` if that worked. */
int cli_show(json_t *document, void (*print)(const json_t *), int status);

/* Gives a size as "896 MiB", since MiB is HTCondor's unit, or as "unknown". */
struct shown cli_size(const json_t *object, const char *key);

/* Prints a label, and the text wrapped in a column beside it. */
void cli_paragraph(int indent, const char *label, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Whether the output is a terminal that understands escape codes. */
bool cli_is_screen(void);

enum tone { TONE_PLAIN, TONE_GOOD, TONE_WARNING, TONE_BAD };

/* The code that switches to a colour; "" unless the output is a terminal that wants colour. */
const char *cli_tone(enum tone tone);
