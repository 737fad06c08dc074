#include "cli/flags.h"

#include <ctype.h>
#include <getopt.h>

/* getopt_long() returns OPERAND for a word that is no flag, and FIRST_FLAG + i for flag i. */
enum { OPERAND = 1, FIRST_FLAG = 256, MAX_FLAGS = 24, MAX_NAME = 32 };
static const double MAX_MIB = 1 << 30;

#define EACH_ROW(row, table)                                                                       \
    for (const struct flag *row = table; row && (row->name || row->argument); row++)

void flags_print_usage(FILE *out, const struct subcommand *command) {
    fprintf(out, "  slotmem %s", command->name);
    EACH_ROW (row, command->flags) {
        if (!row->name)
            fprintf(out, row->optional ? " [%s]" : " %s", row->argument);
        else if (!row->argument)
            fprintf(out, " [%s]", row->name);
        else
            fprintf(out, " [%s %s]%s", row->name, row->argument, row->list ? "..." : "");
    }
    fprintf(out, "%s\n      %s\n", command->audience == FOR_SCRIPTS ? "" : " [--json]",
            command->purpose);
}

/* Counts the letters that must be added, dropped or changed to turn the word into the name. */
static double edit_distance(const char *word, size_t length, const char *name) {
    double edits[MAX_NAME + 1];
    for (size_t i = 0; i <= length; i++)
        edits[i] = (double)i;
    for (; *name; name++) {
        double diagonal = edits[0]++;
        for (size_t i = 1; i <= length; i++) {
            double changed = diagonal + (tolower((unsigned char)word[i - 1]) != *name);
            diagonal = edits[i];
            edits[i] = fmin(changed, fmin(edits[i], edits[i - 1]) + 1);
        }
    }
    return edits[length];
}

void flags_log_unknown(const char *problem, const char *word, const char *const *names) {
    char shown[128];
    const char *hint = NULL;
    text_line(shown, sizeof shown, word);
    size_t length = strcspn(word, "=");
    double nearest = 3;
    for (; names && *names && length <= MAX_NAME; names++) {
        double distance = edit_distance(word, length, *names);
        if (distance < nearest)
            hint = *names;
        nearest = fmin(nearest, distance);
    }
    log_line(LOG_ERR, "%s \"%s\"%s", problem, shown,
             hint ? FORMAT("; did you mean \"%s\"?", hint) : "");
}

static enum flags_result refuse(const struct flag *row) {
    const char *name = row->name ? row->name : row->argument;
    if (row->number)
        log_line(LOG_ERR, "%s expects a %snumber from %.10g to %.10g", name,
                 row->whole ? "whole " : "", row->min, row->max);
    else if (row->bytes)
        log_line(LOG_ERR, "%s expects MiB from 1 to %.0f, or a size such as 2G", name, MAX_MIB);
    else if (row->seconds)
        log_line(LOG_ERR, "%s expects %s%s%s", name, amount_expected(UNIT_SECONDS),
                 row->positive ? ", above 0" : "",
                 row->max ? FORMAT(", up to %s", show(row->max, UNIT_SECONDS).text) : "");
    else
        log_line(LOG_ERR, "%s expects %s", name, row->on ? "no value" : row->argument);
    return FLAGS_BAD_VALUE;
}

static double parse(const char *text, enum unit unit) {
    struct amount amount;
    return amount_parse(text, unit, &amount) && !amount.is_share ? amount.number : NAN;
}

/* Returns whether the text is a value that the row takes. */
static bool store(const struct flag *row, const char *text) {
    if (row->on) {
        *row->on = true;
        return true;
    }
    if (row->seconds) {
        double time = *row->seconds = parse(text, UNIT_SECONDS);
        return (row->positive ? time > 0 : time >= 0) && (!row->max || time <= row->max);
    }
    double number = parse(text, UNIT_NUMBER);
    if (row->number) {
        *row->number = number;
        return number >= row->min && number <= row->max && (!row->whole || number == floor(number));
    }
    if (row->bytes) {
        double mib = ceil(isnan(number) ? parse(text, UNIT_BYTES) / MIB : number);
        *row->bytes = mib * MIB;
        return mib >= 1 && mib <= MAX_MIB;
    }
    if (row->text)
        *row->text = text;
    return row->text || VEC_ADD(row->list, text);
}

static enum flags_result store_operands(const struct flag *table, char **word, char **end) {
    static char joined[4096];
    EACH_ROW (row, table) {
        if (row->name || (row->optional && word == end))
            continue;
        if (word == end || (!row->optional && !**word)) {
            log_line(LOG_ERR, "%s is missing", row->argument);
            return FLAGS_BAD_USAGE;
        }
        const char *text = row->rest ? joined : *word++;
        for (; row->rest && word < end; word++)
            TEXT_APPEND(joined, "%s%s", joined[0] ? " " : "", *word);
        if (!store(row, text))
            return refuse(row);
    }
    if (word < end)
        flags_log_unknown("unexpected argument", *word, NULL);
    return word < end ? FLAGS_BAD_USAGE : FLAGS_GOOD;
}

/* A negative number, or a sentence that starts with a dash, is not meant as a flag. Nor is a word
 * with one dash where free text is expected, as in `gate close -word`. */
static int next_word(int count, char **words, const struct option *options, bool in_text) {
    const char *word = optind < count ? words[optind] : "";
    bool is_text =
        word[0] == '-' && (isdigit((unsigned char)word[1]) || word[strcspn(word, "= ")] == ' ' ||
                           (in_text && word[1] != '-' && !text_equal(word, "-h")));
    if (!is_text)
        return getopt_long(count, words, "-:h", options, NULL);
    optarg = words[optind++];
    return OPERAND;
}

enum flags_result flags_parse(const struct subcommand *command, bool *json, int count,
                              char **words) {
    bool help = false;
    struct flag flags[MAX_FLAGS] = {{"--help", .on = &help}, {"--json", .on = json}};
    size_t known = command->audience == FOR_SCRIPTS ? 1 : 2;
    bool takes_text = false;
    EACH_ROW (row, command->flags) {
        takes_text |= row->rest && row->text;
        if (row->name && known < MAX_FLAGS)
            flags[known++] = *row;
    }
    struct option options[MAX_FLAGS + 1] = {0};
    const char *names[MAX_FLAGS + 1] = {0};
    for (size_t i = 0; i < known; i++) {
        bool takes_value = !flags[i].on;
        options[i] = (struct option){flags[i].name + 2, takes_value, NULL, FIRST_FLAG + (int)i};
        names[i] = flags[i].name;
    }
    /* The operands are gathered at the front, over words that have been read already. */
    char **operand = words + 1;
    for (int at = 1;; at = optind) {
        int code = next_word(count, words, options, takes_text && operand > words + 1);
        if (code == -1)
            break;
        if (code == OPERAND) {
            *operand++ = optarg;
        } else if (code >= FIRST_FLAG) {
            /* In `--spare --dry-run` the value was forgotten, and a dry run was meant. */
            bool forgotten = optind == at + 2 && text_after(optarg, "--");
            if (forgotten || !store(&flags[code - FIRST_FLAG], optarg))
                return refuse(&flags[code - FIRST_FLAG]);
        } else if (code == 'h') {
            help = true;
        } else if (optopt >= FIRST_FLAG) {
            return refuse(&flags[optopt - FIRST_FLAG]);
        } else {
            flags_log_unknown("unknown flag", words[at], names);
            return FLAGS_BAD_USAGE;
        }
        if (help)
            return FLAGS_HELP;
    }
    while (optind < count)
        *operand++ = words[optind++];
    return store_operands(command->flags, words + 1, operand);
}
