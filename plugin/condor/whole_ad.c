#include "condor/whole_ad.h"

#include "base/system.h"

#include <sys/mman.h>

/* This bounds the work for an ad whose attributes all mention each other. */
enum { MAX_MENTIONED = 128 };

int job_id_compare(const void *a, const void *b) {
    const struct job_id *first = a;
    const struct job_id *second = b;
    int order = ORDER(first->cluster, second->cluster);
    return order ? order : ORDER(first->proc, second->proc);
}

const char *whole_ad_get(const struct whole_ad *ad, const char *name) {
    WHOLE_AD_EACH (each, value, ad)
        if (!strcasecmp(each, name))
            return value;
    return NULL;
}

bool expression_mentions(const char *expression, const char *name) {
    size_t length = strlen(name);
    for (const char *at = expression; length && (at = strcasestr(at, name)); at++)
        if ((at == expression || !ads_is_name_character(at[-1])) &&
            !ads_is_name_character(at[length]))
            return true;
    return false;
}

char *whole_ad_mentioned(const struct whole_ad *ad, const char *expression,
                         bool (*wanted)(const char *name, const char *value)) {
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return NULL;
    const char *found[MAX_MENTIONED] = {expression};
    size_t count = 1;
    for (size_t next = 0; next < count; next++)
        WHOLE_AD_EACH (name, value, ad) {
            size_t known = 1;
            while (known < count && found[known] != value)
                known++;
            if (known < count || count == MAX_MENTIONED || found[next][0] == '"' ||
                !expression_mentions(found[next], name) || (wanted && !wanted(name, value)))
                continue;
            found[count++] = value;
            fprintf(out, "%s = %s; ", name, value);
        }
    fclose(out);
    return text;
}

/* A submitter can give an attribute any name. No rule reads one that is not a plain word. */
static bool add_line(struct whole_ad *ad, const char *line) {
    size_t name_length = 0;
    while (ads_is_name_character(line[name_length]))
        name_length++;
    const char *value = text_after(line + name_length, " = ");
    if (!name_length || !value || !value[0] || ad->length > MAX_AD_LENGTH)
        return true;
    if (strlen(value) > MAX_VALUE_LENGTH)
        value = "error";
    char *larger = realloc(ad->text, ad->length + name_length + strlen(value) + 2);
    if (!larger)
        return false;
    char *end = mempcpy(larger + ad->length, line, name_length);
    *end = '\0';
    *ad = (struct whole_ad){larger, (size_t)(stpcpy(end + 1, value) + 1 - larger)};
    return true;
}

struct whole_ad whole_ad_with(const struct whole_ad *ad, const char *lines) {
    struct whole_ad copy = {0};
    struct formatted changes = text_formatted("%s", lines);
    bool whole = true;
    for (char *rest = changes.text, *line; (line = text_split(&rest, '\n'));)
        whole &= add_line(&copy, line);
    size_t changed = copy.length;
    char *text = whole ? realloc(copy.text, changed + ad->length + 1) : NULL;
    if (!text) {
        free(copy.text);
        return (struct whole_ad){0};
    }
    copy.text = text;
    WHOLE_AD_EACH (name, value, ad) {
        size_t length = (size_t)(value - name) + strlen(value) + 1;
        if (whole_ad_get(&(struct whole_ad){text, changed}, name))
            continue;
        memcpy(text + copy.length, name, length);
        copy.length += length;
    }
    return copy;
}

static void end_ad(struct whole_ad *ad, whole_ad_visitor *visit, void *context) {
    double cluster = ads_number(whole_ad_get(ad, "ClusterId") ?: "");
    double proc = ads_number(whole_ad_get(ad, "ProcId") ?: "");
    if (cluster <= INT32_MAX && proc <= INT32_MAX && ad->length <= MAX_AD_LENGTH)
        visit((struct job_id){(int32_t)cluster, (int32_t)proc}, ad, context);
    free(ad->text);
    *ad = (struct whole_ad){0};
}

bool whole_ads_read(FILE *file, whole_ad_visitor *visit, void *context) {
    AUTO_FREE char *line = NULL;
    struct whole_ad ad = {0};
    bool good = true;
    for (size_t room = 0; good && getline(&line, &room, file) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        if (line[0])
            good = add_line(&ad, line);
        else
            end_ad(&ad, visit, context);
    }
    /* An ad that no empty line has ended may be cut short. */
    free(ad.text);
    return good && feof(file);
}

struct query {
    whole_ad_visitor *visit;
    void *context;
    bool read;
};

static void read_answer(FILE *output, void *context) {
    struct query *query = context;
    query->read = whole_ads_read(output, query->visit, query->context);
}

bool whole_ads_query(struct condor *condor, const char *const *words, whole_ad_visitor *visit,
                     void *context) {
    const char *line[CONDOR_MAX_WORDS] = {"condor_q", "-allusers", "-long", "-stream-results"};
    for (size_t count = 4; *words && count < COUNT_OF(line) - 1; count++)
        line[count] = *words++;
    struct query query = {visit, context, false};
    bool ran = condor_stream(condor, line, read_answer, &query);
    if (ran && !query.read)
        TEXT_COPY(condor->problem, "out of memory");
    return ran && query.read;
}

/* A tool opens this by its path in /proc, and nothing is left behind if slotmem is killed. */
struct scratch {
    FILE *file;
    char path[48];
};

static struct scratch scratch_open(void) {
    int descriptor = memfd_create("slotmem-ads", MFD_CLOEXEC);
    struct scratch scratch = {fdopen(descriptor, "w"), ""};
    if (!scratch.file)
        file_close(&descriptor);
    TEXT_FORMAT(scratch.path, "/proc/%d/fd/%d", getpid(), descriptor);
    return scratch;
}

static void scratch_close(struct scratch *scratch) {
    if (scratch->file)
        fclose(scratch->file);
}

/* The tool exits with 1 when all is well too, so only its output tells. */
static bool transform(struct condor *condor, const char *names, const struct scratch *from,
                      const struct scratch *to) {
    AUTO_FREE char *said = condor_run(condor,
                                      CONDOR_WORDS("condor_transform_ads", "-jobtransforms", names,
                                                   "-in:long", from->path, "-out:long", to->path),
                                      &(bool){0});
    struct stat output;
    return said && fstat(fileno(to->file), &output) == 0 && output.st_size > 0;
}

/* Of two lines for one attribute, the later holds. */
static size_t print_trials(FILE *out, struct trial *trials, size_t count) {
    size_t printed = 0;
    for (size_t i = 0; i < count; i++) {
        trials[i].result = NAN;
        if (!trials[i].ad)
            continue;
        WHOLE_AD_EACH (name, value, trials[i].ad)
            fprintf(out, "%s = %s\n", name, value);
        fprintf(out, "%s%s%sSlotmemTrial = %zu\n\n", trials[i].changes, trials[i].more[0] ?: "",
                trials[i].more[1] ?: "", i);
        printed++;
    }
    return printed;
}

bool whole_ads_evaluate(struct condor *condor, struct trial *trials, size_t count,
                        const char *transforms, const char *expression) {
    __attribute__((cleanup(scratch_close))) struct scratch given = scratch_open();
    __attribute__((cleanup(scratch_close))) struct scratch transformed = scratch_open();
    AUTO_FREE char *number = NULL;
    TEXT_COPY(condor->problem, "out of memory");
    if (!given.file || !transformed.file)
        return false;
    if (!print_trials(given.file, trials, count))
        return true;
    if (fflush(given.file) ||
        (transforms && !transform(condor, transforms, &given, &transformed)) ||
        !(number = text_printed("int(%s)", expression)))
        return false;
    AUTO_FREE char *rows =
        CONDOR_RUN(condor, "condor_status", "-ads:long", transforms ? transformed.path : given.path,
                   "-af:t", "SlotmemTrial", number);
    for (char *rest = rows, *cell[2]; ads_row(&rest, cell, COUNT_OF(cell));)
        if (ads_number(cell[0]) < (double)count)
            trials[(size_t)ads_number(cell[0])].result = ads_number(cell[1]);
    return rows;
}
