/* A command lists its flags and operands in one table, which ends with {0}. The parsing, the error
 * messages and the usage line all follow from that table. */
#pragma once

#include "base/system.h"

typedef VEC(const char *) word_list;

struct flag {
    const char *name;     /* Such as "--grace". NULL makes the row an operand. */
    const char *argument; /* The value's name in the usage line. A switch has none. */

    /* A row sets one of these, which says both what kind of value it takes and where that goes. */
    bool *on;
    const char **text;
    word_list *list; /* Text that may be given many times. */
    double *seconds;
    double *bytes; /* As in a submit file, a bare number is MiB, and a size is rounded up to MiB. */
    double *number;

    double min, max; /* Both limit a number. A time has only a max, and only if that is set. */
    bool whole;      /* The number has no fraction. */
    bool positive;   /* The time is above 0. */
    bool optional;   /* The operand may be left out. */
    bool rest;       /* The operand takes all the remaining words, joined by spaces. */
};

/* Every command takes --json, except those for scripts. */
enum audience { TO_LOOK, TO_STEER, FOR_SCRIPTS };

struct subcommand {
    const char *name;
    int (*run)(void);
    enum audience audience;
    const struct flag *flags; /* NULL if it has none. */
    const char *purpose;
};

enum flags_result { FLAGS_GOOD, FLAGS_HELP, FLAGS_BAD_VALUE, FLAGS_BAD_USAGE };

/* Stores the values, and --json in *json, or logs what is wrong. words[0] is the command's name. */
enum flags_result flags_parse(const struct subcommand *command, bool *json, int count,
                              char **words);

void flags_print_usage(FILE *out, const struct subcommand *command);

/* Logs `PROBLEM "WORD"`, with the name that it may be a typo of. NULL ends the names. */
void flags_log_unknown(const char *problem, const char *word, const char *const *names);
