/* What the commands that only look share. */
#pragma once

#include "cli/cli.h"

/* The command worked, and its answer is no; or, for EXIT_NEVER, cannot become yes by waiting. */
enum { EXIT_NO = 3, EXIT_NEVER = 4 };

/* collectd's latest snapshot while it keeps that up to date, else NULL. */
json_t *cli_collectd_snapshot(const struct sampler *sampler);

/* The node as this user may see it: measured for root, else collectd's. NULL without memory. */
json_t *cli_snapshot(struct sampler *sampler);

/* Prints the document as JSON or with `print`, and releases it. Returns `status` if that worked. */
int cli_show(json_t *document, void (*print)(const json_t *), int status);

/* "896 MiB", always in HTCondor's unit; "unknown" for null. */
struct shown cli_size(const json_t *object, const char *key);

/* Prints a label, and the text wrapped in a column beside it. */
void cli_paragraph(int indent, const char *label, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Whether the output is a terminal that understands escape codes. */
bool cli_is_screen(void);

enum tone { TONE_PLAIN, TONE_GOOD, TONE_WARNING, TONE_BAD };

/* The code that switches to a colour; "" unless the output is a terminal that wants colour. */
const char *cli_tone(enum tone tone);
