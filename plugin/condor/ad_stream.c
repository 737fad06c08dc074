/* HTCondor's JSON holds whatever bytes a submit file had, which a JSON library refuses as bad
 * UTF-8. A library would also build a hundred values for each job, of which few are wanted. */
#include "condor/ad_stream.h"

#include "condor/ads.h"

#include <ctype.h>
#include <time.h>

/* No ad comes near this. It ends the reading of an endless stream that is no text. */
enum { MAX_VALUE_BYTES = 64 << 20 };

static const char CUT[] = "it is cut short, in the middle of a job";
static const char FOREIGN[] = "this is not what `condor_history -json` or `-long` prints";
static const char ZEROS[] = "it has zero bytes, so it is damaged, or is UTF-16 or no text at all";
static const char MERGED[] = "jobs run into each other here: the empty lines between them are "
                             "gone, or it was cut and then added to";
static const char DAMAGED[] = "the JSON is damaged here, or was cut and then added to";

struct stream {
    FILE *file;
    const struct ad_visitor *visitor;
    int next; /* The character that has not been taken yet. */
    size_t line, length;
    const char *problem;
    char name[AD_NAME_SIZE], text[AD_TEXT_SIZE];
};

static inline void advance(struct stream *in) {
    in->line += in->next == '\n';
    in->next = getc_unlocked(in->file);
}

static bool fail(struct stream *in, const char *problem) {
    if (!in->problem)
        in->problem = in->next ? problem : ZEROS;
    return false;
}

static bool fail_json(struct stream *in) {
    return fail(in, in->next == EOF ? CUT : DAMAGED);
}

/* Moves on, and adds the character to the text while that has room. */
static inline bool keep(struct stream *in, int character) {
    if (in->length < AD_TEXT_SIZE - 1)
        in->text[in->length] = (char)character;
    advance(in);
    return ++in->length < MAX_VALUE_BYTES || fail(in, "a value is longer than 64 MiB");
}

static char *kept_text(struct stream *in) {
    size_t length = in->length < AD_TEXT_SIZE ? in->length : AD_TEXT_SIZE - 1;
    while (length && isspace((unsigned char)in->text[length - 1]))
        length--;
    in->text[length] = '\0';
    in->length = 0;
    return in->text;
}

static void skip_space(struct stream *in) {
    while (in->next == ' ' || in->next == '\n' || in->next == '\r' || in->next == '\t')
        advance(in);
}

static bool take(struct stream *in, int character) {
    skip_space(in);
    if (in->next != character)
        return false;
    advance(in);
    return true;
}

static char *take_line(struct stream *in) {
    while (in->next != '\n' && in->next != EOF && (in->next || fail(in, ZEROS)) &&
           keep(in, in->next)) {
    }
    return kept_text(in);
}

static struct ad_value bare_value(const char *text) {
    char *end = NULL;
    double number = isdigit((unsigned char)text[text[0] == '-']) ? strtod(text, &end) : NAN;
    if (end && !*end && isfinite(number))
        return (struct ad_value){AD_NUMBER, number, text};
    if (!strcasecmp(text, "true") || !strcasecmp(text, "false"))
        return (struct ad_value){AD_BOOLEAN, tolower(text[0]) == 't', text};
    bool undefined = !strcasecmp(text, "undefined") || text_equal(text, "null");
    return (struct ad_value){undefined ? AD_UNDEFINED : AD_EXPRESSION, NAN, text};
}

struct ad_value ad_value_parse(const char *text, char room[AD_TEXT_SIZE]) {
    if (*text++ != '"')
        return bare_value(text - 1);
    size_t length = strnlen(text, AD_TEXT_SIZE - 1);
    length -= length && text[length - 1] == '"';
    memmove(room, text, length);
    room[length] = '\0';
    return (struct ad_value){AD_STRING, NAN, room};
}

double ad_value_amount(const struct ad_value *value) {
    bool counts = value->kind == AD_NUMBER && value->number >= 0 && value->number <= 1e12;
    return counts ? value->number : NAN;
}

/* A time with no zone is taken as UTC, which keeps all differences right but for daylight saving.
 */
static double iso_date(const char *text) {
    struct tm parts = {0};
    const char *rest =
        strptime(text, "%Y-%m-%dT%T", &parts) ?: strptime(text, "%Y-%m-%d %T", &parts);
    if (rest && *rest == '.')
        rest += 1 + strspn(rest + 1, "0123456789");
    if (rest && *rest)
        rest = strptime(rest, "%z", &parts);
    long east = parts.tm_gmtoff;
    return rest && !*rest ? (double)(timegm(&parts) - east) : NAN;
}

double ad_value_date(const struct ad_value *value) {
    if (value->kind == AD_STRING)
        return iso_date(value->text);
    double date = value->kind == AD_NUMBER && value->number >= 0 ? value->number : NAN;
    /* In seconds this is the year 5138, and in milliseconds 1973. */
    while (date >= 1e11)
        date /= 1000;
    return date;
}

static void visit(struct stream *in, struct ad_value value) {
    in->visitor->attribute(in->visitor->context, in->name, &value);
}

static bool end_ad(struct stream *in) {
    const char *problem = in->visitor->end_of_ad(in->visitor->context);
    return !problem || fail(in, problem);
}

/* The opening quote has been taken. An escape loses its backslash: no text is shown as it is. */
static bool json_string(struct stream *in) {
    while (in->next != '"') {
        if (in->next == '\\')
            advance(in);
        if (in->next == EOF || in->next == '\n')
            return fail_json(in);
        if (!keep(in, in->next))
            return false;
    }
    advance(in);
    return true;
}

/* A number, a word, a list or an object, up to the comma or the brace that follows it. */
static bool json_other(struct stream *in) {
    for (size_t depth = 0; depth || (in->next != ',' && in->next != '}');) {
        int character = in->next;
        if (character == EOF || (!depth && (character == ']' || character == '"')))
            return fail_json(in);
        depth += character == '{' || character == '[';
        depth -= character == '}' || character == ']';
        if (!keep(in, character) || (character == '"' && !json_string(in)))
            return false;
    }
    return in->length || fail_json(in);
}

static bool json_attribute(struct stream *in) {
    if (!take(in, '"') || !json_string(in) || !take(in, ':'))
        return fail_json(in);
    *stpncpy(in->name, kept_text(in), sizeof in->name - 1) = '\0';
    bool quoted = take(in, '"');
    if (!(quoted ? json_string(in) : json_other(in)))
        return false;
    char *text = kept_text(in);
    const char *expression = text_after(text, "/Expr(");
    char *end = expression ? strrchr(expression, ')') : NULL;
    if (end)
        *end = '\0';
    visit(in, quoted && !expression ? (struct ad_value){AD_STRING, NAN, text}
                                    : bare_value(expression ? expression : text));
    return true;
}

static bool json_ad(struct stream *in) {
    if (!take(in, '{'))
        return in->next == EOF ? fail(in, CUT) : fail(in, FOREIGN);
    if (take(in, '}'))
        return true;
    while (json_attribute(in)) {
        bool more = take(in, ',');
        if (take(in, '}'))
            return end_ad(in);
        if (!more)
            return fail_json(in);
    }
    return false;
}

static bool json_list(struct stream *in) {
    if (take(in, ']'))
        return true;
    while (json_ad(in)) {
        bool more = take(in, ',');
        if (take(in, ']'))
            return true;
        if (!more)
            return fail_json(in);
    }
    return false;
}

static bool long_attribute(struct stream *in, char *line) {
    size_t length = 0;
    while (ads_is_name_character(line[length]) || line[length] == '.')
        length++;
    /* A submitter can give an attribute any name, which is then printed in quotes or as it is. */
    char *value = in->name[0] && line[length] != ' ' ? strstr(line, " =") : line + length;
    value = value ? value + strspn(value, " \t") : line;
    if (*value != '=')
        return fail(in, in->next == EOF && in->line > 1 ? CUT : FOREIGN);
    *value++ = '\0';
    value += strspn(value, " \t");
    line[strcspn(line, " \t")] = '\0';
    *stpncpy(in->name, line, sizeof in->name - 1) = '\0';
    visit(in, ad_value_parse(value, in->text));
    return true;
}

/* An empty line or a banner ends an ad. An editor or a shell may have dropped the last of those.
 * Attributes come in order, so that ad is whole if it ends as the one before it did. */
static bool long_ad(struct stream *in) {
    char last_of_previous[AD_NAME_SIZE];
    TEXT_COPY(last_of_previous, in->name);
    in->name[0] = '\0';
    bool whole_line = true;
    size_t jobs = 0;
    while (in->next != EOF) {
        char *line = take_line(in);
        if (in->problem)
            return false;
        /* The history file must stay readable past a record that a crash has cut. */
        if (text_after(line, "***"))
            return end_ad(in);
        if (!line[0])
            return jobs > 1 ? fail(in, MERGED) : end_ad(in);
        whole_line = in->next == '\n' || !isdigit((unsigned char)line[strlen(line) - 1]);
        if (!long_attribute(in, line + strspn(line, " \t")))
            return false;
        jobs += !strcasecmp(in->name, "ProcId");
        advance(in);
    }
    if (jobs > 1)
        return fail(in, MERGED);
    bool alike = text_equal(last_of_previous, in->name);
    return whole_line && (alike || !last_of_previous[0]) ? end_ad(in) : fail(in, CUT);
}

/* Names what else people give by mistake, which the first byte tells. */
static const char *other_format(int first) {
    if (first == 0x1f || first == 0xfd || first == 0x28) /* These start gzip, xz and zstd. */
        return "it is compressed: unpack it into a pipe, as in `zcat FILE | slotmem replay -`";
    if (first == 0xff || first == 0xfe)
        return "it is in UTF-16: convert it with `iconv -f UTF-16 -t UTF-8`";
    return first == '<' ? "it is XML: use `condor_history -json` or `-long`" : NULL;
}

bool ad_stream_read(FILE *file, const struct ad_visitor *visitor, char *problem, size_t size) {
    struct stream in = {file, visitor, getc_unlocked(file), .line = 1};
    in.problem = other_format(in.next);
    while (!in.problem && (skip_space(&in), in.next != EOF)) {
        if (take(&in, 0xef)) { /* This starts a byte order mark. */
            if (!take(&in, 0xbb) || !take(&in, 0xbf))
                fail(&in, FOREIGN);
        } else if (take(&in, '[')) {
            json_list(&in);
        } else if (in.next == '{') {
            if (json_ad(&in))
                take(&in, ',');
        } else if (in.next == '#' || in.next == '-' || in.next == '*') {
            take_line(&in); /* A comment, or a banner such as "-- Schedd: ...". */
        } else if (in.next == '/' || in.next == '`') {
            const char *line = take_line(&in);
            if (!text_after(line, "//") && !text_after(line, "```"))
                fail(&in, FOREIGN);
        } else {
            long_ad(&in);
        }
    }
    if (ferror(file))
        text_format(problem, size, "%s", strerror(errno));
    else if (in.problem)
        text_format(problem, size, "line %zu: %s", in.line, in.problem);
    return !ferror(file) && !in.problem;
}

off_t ad_stream_read_history(FILE *file, const struct ad_visitor *visitor) {
    struct stream in = {file, visitor, getc_unlocked(file), .line = 1};
    off_t taken = 0;
    /* take_line() also stops at a zero byte, which a crash can leave in a file. */
    for (char *line; (line = take_line(&in)) && in.next != EOF; advance(&in)) {
        if (!text_after(line, "***"))
            long_attribute(&in, line);
        else if (end_ad(&in))
            taken = ftello(file);
        else
            return -ENOMEM;
    }
    return ferror(file) ? -errno : taken;
}
