/* Where a text can be read in two ways, the reading that keeps jobs apart is taken. A job without
 * siblings keeps its request, while one with the wrong siblings may have to run twice. */
#include "condor/clue.h"

#include "base/common.h"

#include <ctype.h>
#include <inttypes.h>

/* A number that is read from an ad is a double, which holds 53 bits. The kind takes four. */
enum { KIND_BITS = 4, HASH_BITS = 49 };
_Static_assert(CLUE_KINDS <= 1 << KIND_BITS, "a short form must name any kind");

/* How many bits these two hashes have. The task's has the rest. */
static const struct {
    int step, other;
} BITS[CLUE_KINDS] = {
    [CLUE_PROGRAM] = {31, 18},          [CLUE_INTERPRETER] = {31, 18},
    [CLUE_MAKEFLOW_WRAPPER] = {31, 18}, [CLUE_NEXTFLOW_WRAPPER] = {31, 18},
    [CLUE_SNAKEMAKE_SCRIPT] = {19, 12}, [CLUE_SNAKEMAKE_CALL] = {25, 24},
    [CLUE_ARGUMENTS] = {24, 25},        [CLUE_LONE_ARGUMENT] = {24, 25},
    [CLUE_SCRIPT_ARGUMENTS] = {24, 25}, [CLUE_NAME] = {22, 0},
    [CLUE_VAGUE_NAME] = {22, 0},
};

/* A long value is cut where it is read, at a place that depends on the format. */
enum { COMPARED_LENGTH = AD_TEXT_SIZE / 2 };

static const char STEP_NOUNS[] = "step stage phase pass level";
static const char VAGUE_NAMES[] = "job node task run worker proc process chunk part main";
static const char INTERPRETERS[] =
    "sh bash dash zsh csh tcsh env python perl ruby rscript julia java node apptainer singularity";
static const char SCRIPT_ENDINGS[] = "sh bash csh py pl rb r jl jar js exe";
static const char STEP_OPTIONS[] = "m step stage mode";
static const char SNAKEMAKE_RUN[] = ".snakemake/tmp.";

/* A part of a text. */
struct word {
    const char *at;
    size_t length;
};

struct stem {
    char text[128];
};

static struct word word_of(const char *text) {
    return (struct word){text, strlen(text)};
}

static struct word behind_last(struct word word, char separator) {
    const char *last = memrchr(word.at, separator, word.length);
    return last ? (struct word){last + 1, word.length - (size_t)(last + 1 - word.at)} : word;
}

static bool is_one_of(struct word word, const char *list) {
    for (size_t length; (length = strcspn(list, " ")); list += length + (list[length] == ' '))
        if (length == word.length && !strncasecmp(list, word.at, length))
            return true;
    return false;
}

static uint64_t hash_on(uint64_t hash, struct word word) {
    const uint64_t parts[] = {hash, text_hash(word.at, word.length)};
    return text_hash((const char *)parts, sizeof parts);
}

static uint64_t hash_of(const char *text) {
    return hash_on(0, word_of(text));
}

static uint32_t lowest(uint64_t number, int bits) {
    return (uint32_t)(number & ((UINT64_C(1) << bits) - 1));
}

static int task_bits(enum clue_kind kind) {
    return HASH_BITS - BITS[kind].step - BITS[kind].other;
}

static struct clue clue_of(enum clue_kind kind, uint64_t step, uint64_t other, uint64_t task,
                           struct word label) {
    struct clue clue = {kind, lowest(step ^ step >> 32, BITS[kind].step),
                        lowest(other ^ other >> 32, BITS[kind].other),
                        lowest(task ^ task >> 32, task_bits(kind)), ""};
    char text[NAME_SIZE] = "";
    memcpy(text, label.at, label.length < NAME_SIZE ? label.length : NAME_SIZE - 1);
    TEXT_LABEL(clue.label, text);
    return clue;
}

static int is_letter(int character) {
    return isalpha(character) || character > SCHAR_MAX;
}

static int is_letter_or_digit(int character) {
    return is_letter(character) || isdigit(character);
}

static size_t span(const char *at, const char *end, int (*test)(int)) {
    size_t length = 0;
    while (at + length < end && test((unsigned char)at[length]))
        length++;
    return length;
}

/* The length of a word such as "3fa9c01" that starts here, or 0. */
static size_t hash_length(const char *at, const char *end) {
    enum { SHORTEST_HASH = 7 };
    size_t length = span(at, end, is_letter_or_digit);
    bool is_hash = length >= SHORTEST_HASH && span(at, end, isxdigit) == length &&
                   span(at, end, isalpha) < length;
    return is_hash ? length : 0;
}

/* A name without what tells the jobs of one step apart: numbers, hashes and lone capitals. So
 * align_1, align-07, align_B and align_sampleA all give "align". In step2 the number stays. */
static struct stem stem_of(struct word name) {
    struct stem stem = {""};
    struct word previous = {"", 0};
    size_t used = 0, before_previous = 0;
    for (const char *at = name.at, *end = at + name.length; at < end;) {
        bool starts_word = at == name.at || !is_letter_or_digit((unsigned char)at[-1]);
        size_t letters = span(at, end, is_letter);
        size_t hash = starts_word ? hash_length(at, end) : 0;
        struct word piece = {at, hash ?: letters ?: span(at, end, isdigit)};
        if (!hash && letters > 1 && isupper((unsigned char)at[letters - 1]) &&
            islower((unsigned char)at[letters - 2]))
            piece.length--;
        bool is_tag = hash || !letters || (letters == 1 && at > name.at && isupper(*at & 0xff));
        at += piece.length ?: 1;
        if (!piece.length)
            continue;
        if (is_tag && !starts_word && is_one_of(previous, "sample")) {
            stem.text[used = before_previous] = '\0';
        } else if ((!is_tag || is_one_of(previous, STEP_NOUNS)) &&
                   used + piece.length + 1 < sizeof stem.text) {
            before_previous = used;
            if (used && !is_tag)
                stem.text[used++] = '_';
            memcpy(stem.text + used, piece.at, piece.length);
            stem.text[used += piece.length] = '\0';
        }
        previous = piece;
    }
    return stem;
}

static uint64_t hash_stem_on(uint64_t hash, struct word name) {
    struct stem stem = stem_of(name);
    return stem.text[0] ? hash_on(hash, word_of(stem.text)) : hash;
}

static bool is_vague(const struct stem *stem) {
    return strlen(stem->text) < 2 || is_one_of(word_of(stem->text), VAGUE_NAMES);
}

static struct clue read_name(const char *text, struct word telling_part) {
    struct stem stem = stem_of(telling_part);
    if (is_vague(&stem))
        stem = stem_of(word_of(text));
    return clue_of(is_vague(&stem) ? CLUE_VAGUE_NAME : CLUE_NAME, hash_of(stem.text), 0,
                   hash_of(text), word_of(stem.text));
}

/* Pegasus runs a cluster of tasks through one of its own programs. */
static struct clue read_transformation(const char *text) {
    bool clustered = text_after(text, "pegasus::seqexec") || text_after(text, "pegasus::mpiexec");
    return clue_of(clustered ? CLUE_VAGUE_NAME : CLUE_NAME, hash_of(text), 0, 0, word_of(text));
}

/* Its length is 0 at the end. Quotes part words too, as a shell's command may be within them. */
static struct word next_word(const char **cursor) {
    static const char BETWEEN[] = " \t'\";|&<>()";
    const char *at = *cursor + strspn(*cursor, BETWEEN);
    *cursor = at + strcspn(at, BETWEEN);
    return (struct word){at, (size_t)(*cursor - at)};
}

static struct word value_of_option(const char *arguments, const char *option) {
    const char *rest = strstr(arguments, option);
    rest = rest ? rest + strlen(option) : "";
    return next_word(&rest);
}

/* Each run of Snakemake makes a directory with a random name. */
static uint64_t snakemake_run(const char *text) {
    const char *run = strstr(text, SNAKEMAKE_RUN);
    run = run ? run + strlen(SNAKEMAKE_RUN) : NULL;
    return run ? hash_on(0, (struct word){run, strcspn(run, "/ '\"")}) : 0;
}

/* The path is WORKDIR/.snakemake/tmp.RUN/snakejob.RULE.JOB.sh, unless --jobname gives another. */
static struct clue read_snakemake_script(const char *path) {
    const char *run = strstr(path, SNAKEMAKE_RUN), *rest = run;
    struct word name = behind_last(next_word(&rest), '/'), rule = name;
    const char *behind = text_after(name.at, "snakejob.");
    if (behind)
        rule = (struct word){behind, strcspn(behind, ".")};
    uint64_t workflow = hash_stem_on(0, (struct word){path, (size_t)(run - path)});
    return clue_of(CLUE_SNAKEMAKE_SCRIPT, hash_on(workflow, rule), snakemake_run(path),
                   hash_on(0, name), rule);
}

/* The executor plugin has the job call Snakemake with "--target-jobs RULE:WILDCARDS". */
static struct clue read_snakemake_call(const char *arguments) {
    struct word rule = value_of_option(arguments, "--target-jobs ");
    rule.length = strcspn(rule.at, ": '\"");
    uint64_t workflow = hash_stem_on(0, value_of_option(arguments, "--snakefile "));
    return clue_of(CLUE_SNAKEMAKE_CALL, hash_on(workflow, rule), snakemake_run(arguments), 0, rule);
}

static struct clue read_program(const char *path) {
    if (strstr(path, SNAKEMAKE_RUN))
        return read_snakemake_script(path);
    struct word name = behind_last(word_of(path), '/');
    struct stem stem = stem_of(name);
    enum clue_kind kind = text_equal(name.at, "condor.sh")              ? CLUE_MAKEFLOW_WRAPPER
                          : text_equal(name.at, ".command.run")         ? CLUE_NEXTFLOW_WRAPPER
                          : is_one_of(word_of(stem.text), INTERPRETERS) ? CLUE_INTERPRETER
                                                                        : CLUE_PROGRAM;
    return clue_of(kind, hash_of(path), hash_of(stem.text), 0, name);
}

static bool is_script(struct word word) {
    struct word name = behind_last(word, '/'), ending = behind_last(name, '.');
    if (*word.at == '-' || memchr(word.at, '=', word.length))
        return false;
    if (ending.length < name.length)
        return is_one_of(ending, SCRIPT_ENDINGS);
    return word.length >= name.length + strlen("bin/") && text_after(name.at - 4, "bin/");
}

/* Such a word may be a subcommand. Any other is an option, a number or a file. */
static bool is_plain(struct word word) {
    return word.length && is_letter((unsigned char)*word.at) &&
           strcspn(word.at, "./=:,") >= word.length;
}

/* The option's value, which may be the next word, if the option says what the job is to do. */
static struct word step_in_option(struct word option, const char **cursor) {
    size_t dashes = strspn(option.at, "-");
    struct word value = behind_last(option, '=');
    bool attached = value.at != option.at;
    struct word name = {option.at + dashes,
                        option.length - dashes - (attached ? value.length + 1 : 0)};
    if (!is_one_of(name, STEP_OPTIONS))
        return (struct word){"", 0};
    return attached ? value : next_word(cursor);
}

/* This reads the arguments as a whole command, whose first word is a program. */
static uint64_t hash_command(const char *cursor) {
    uint64_t hash = 0;
    for (struct word word; (word = next_word(&cursor)).length;) {
        bool is_program = !hash && *word.at != '-' && !memchr(word.at, '=', word.length);
        bool is_local = text_after(word.at, "./") && !memchr(word.at + 1, '.', word.length - 1);
        if (is_program || is_local || is_script(word))
            hash = hash_on(hash, word);
        else if (hash && is_plain(word))
            hash = hash_stem_on(hash, word);
    }
    return hash;
}

/* Only the word right behind a program is taken for a subcommand, since later ones name data. */
static struct clue read_arguments(const char *text) {
    const char *cursor = text;
    uint64_t step = 0;
    size_t count = 0;
    bool has_script = false, follows_program = true;
    struct stem label = {""};
    for (struct word word; (word = next_word(&cursor)).length; count++) {
        struct word named = *word.at == '-'   ? step_in_option(word, &cursor)
                            : follows_program ? word
                                              : (struct word){"", 0};
        bool names_step = *word.at == '-' ? named.length : is_plain(named);
        follows_program = is_script(word);
        if (follows_program) {
            step = hash_on(step, word);
            named = behind_last(word, '/');
            if (!has_script)
                TEXT_FORMAT(label.text, "%.*s", (int)named.length, named.at);
            has_script = true;
        } else if (names_step) {
            bool is_number = *word.at == '-' && word.length > 2 && isdigit(*named.at & 0xff);
            step = is_number ? hash_on(step, named) : hash_stem_on(step, named);
            label = label.text[0] ? label : stem_of(named);
            has_script |= is_one_of(word, "-m") && is_letter((unsigned char)*named.at);
            count += *word.at == '-';
        }
    }
    /* A first argument such as ./sim may be a program or a file, so it serves only as a label. */
    if (!label.text[0] && text_after(text, "./"))
        TEXT_FORMAT(label.text, "%.*s", (int)strcspn(text + 2, " "), text + 2);
    enum clue_kind kind = has_script   ? CLUE_SCRIPT_ARGUMENTS
                          : count == 1 ? CLUE_LONE_ARGUMENT
                                       : CLUE_ARGUMENTS;
    return clue_of(count ? kind : CLUE_NONE, step, hash_command(text), 0, word_of(label.text));
}

static struct clue read_text(enum job_attribute attribute, const char *escaped) {
    /* Each of HTCondor's formats has its own use of backslashes, and all must give one clue. */
    char text[AD_TEXT_SIZE];
    size_t length = 0;
    for (; *escaped && length < sizeof text - 1; escaped++)
        if (*escaped != '\\')
            text[length++] = *escaped;
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    text[length] = '\0';
    bool of_arguments = attribute == Args || attribute == Arguments;
    if (of_arguments && strstr(text, "--target-jobs "))
        return read_snakemake_call(text);
    if (of_arguments && strstr(text, SNAKEMAKE_RUN))
        return read_snakemake_script(text);
    text[COMPARED_LENGTH] = '\0';
    if (!length)
        return (struct clue){CLUE_NONE};
    if (of_arguments)
        return read_arguments(text);
    if (attribute == Cmd)
        return read_program(text);
    if (attribute == pegasus_wf_xformation)
        return read_transformation(text);
    /* DAGMan puts the names of splices before a node's own: "liver+align". */
    return read_name(text,
                     attribute == DAGNodeName ? behind_last(word_of(text), '+') : word_of(text));
}

bool clue_is_in(enum job_attribute attribute) {
    return attribute == Cmd || attribute == Args || attribute == Arguments ||
           attribute == JobBatchName || attribute == DAGNodeName || attribute == pegasus_wf_name ||
           attribute == pegasus_wf_xformation;
}

static uint64_t packed(const struct clue *clue) {
    uint64_t hashes = (uint64_t)clue->task << BITS[clue->kind].other | clue->other;
    return clue->kind ? (hashes << BITS[clue->kind].step | clue->step) << KIND_BITS | clue->kind
                      : 0;
}

static struct clue unpacked(double number) {
    uint64_t bits = number > 0 && number < ldexp(1, KIND_BITS + HASH_BITS) ? (uint64_t)number : 0;
    enum clue_kind kind = lowest(bits, KIND_BITS);
    if (kind == CLUE_NONE || kind >= CLUE_KINDS)
        return (struct clue){CLUE_NONE};
    uint64_t hashes = bits >> KIND_BITS, rest = hashes >> BITS[kind].step;
    return (struct clue){kind, lowest(hashes, BITS[kind].step), lowest(rest, BITS[kind].other),
                         (uint32_t)(rest >> BITS[kind].other), ""};
}

struct clue clue_read(enum job_attribute attribute, const struct ad_value *value) {
    if (!clue_is_in(attribute))
        return (struct clue){CLUE_NONE};
    if (value->kind == AD_STRING)
        return read_text(attribute, value->text);
    return unpacked(value->kind == AD_NUMBER ? value->number : 0);
}

const char *clue_shorten(enum job_attribute attribute, const char *value,
                         char room[CLUE_DIGITS + 1]) {
    if (!value || !clue_is_in(attribute))
        return value;
    char text[AD_TEXT_SIZE];
    struct ad_value parsed = ad_value_parse(value, text);
    if (parsed.kind != AD_STRING)
        return value;
    struct clue clue = read_text(attribute, parsed.text);
    text_format(room, CLUE_DIGITS + 1, "%" PRIu64, packed(&clue));
    return room;
}
