#include "condor/ads.h"

#include <ctype.h>
#include <fnmatch.h>

bool ads_row(char **rest, char **cells, size_t count) {
    for (char *line; *rest && (line = text_split(rest, '\n'));) {
        size_t found = 0;
        while (found + 1 < count && (cells[found] = text_split(&line, '\t')))
            found++;
        cells[found] = line;
        if (found + 1 == count && *line)
            return true;
    }
    return false;
}

char *ads_unquote(char *cell) {
    size_t length = strlen(cell);
    if (length < 2 || cell[0] != '"' || cell[length - 1] != '"')
        return cell;
    cell[length - 1] = '\0';
    return cell + 1;
}

const char *ads_node_of(const char *slot_name) {
    const char *at = strchr(slot_name, '@');
    return at ? at + 1 : slot_name;
}

void ads_string(const char *literal, char stop, char *out, size_t size) {
    size_t length = strlen(literal);
    if (length < 2 || literal[0] != '"' || literal[length - 1] != '"') {
        out[0] = '\0';
        return;
    }
    const char *end = memchr(literal + 1, stop, length - 2);
    size_t wanted = end ? (size_t)(end - literal) : length - 1;
    text_label(out, wanted < size ? wanted : size, literal + 1);
}

double ads_number(const char *literal) {
    char *end;
    double number = strtod(literal, &end);
    return *literal >= '0' && *literal <= '9' && !*end && number <= 1e12 ? number : NAN;
}

struct identity ads_identity(const char *slot, const char *user, const char *global_job_id) {
    struct identity who = {0};
    TEXT_LABEL(who.name, slot);
    TEXT_LABEL(who.slot, slot);
    who.slot[strcspn(who.slot, "@")] = '\0';
    TEXT_LABEL(who.user, user);
    TEXT_LABEL(who.owner, user);
    who.owner[strcspn(who.owner, "@")] = '\0';
    TEXT_LABEL(who.global_job_id, global_job_id);
    return who;
}

/* Cuts the quotes off a ClassAd string, in place. Any other value gives "". */
static const char *text_of(char *cell) {
    const char *text = ads_unquote(cell);
    return text == cell ? "" : text;
}

/* These are in the order of ADS_COLUMNS. */
enum {
    TYPE,
    NAME,
    KIND,
    STATE,
    MEMORY,
    CPUS,
    JOB,
    USER,
    STARTER,
    GLOBAL_JOB,
    REQUEST,
    SECOND_START,
    COLUMNS
};

static struct slot_ad slot_from(char *const column[COLUMNS]) {
    const char *kind = ads_unquote(column[KIND]);
    const char *backfill_kind = text_after(kind, "Backfill");
    kind = backfill_kind ? backfill_kind : kind;
    struct slot_ad ad = {
        .who =
            ads_identity(text_of(column[NAME]), text_of(column[USER]), text_of(column[GLOBAL_JOB])),
        .partitionable = text_equal(kind, "Partitionable"),
        .backfill = backfill_kind,
        .claimed = text_equal(kind, "Dynamic") || text_equal(column[STATE], "\"Claimed\"") ||
                   text_equal(column[STATE], "\"Preempting\""),
        .memory_bytes = ads_number(column[MEMORY]) * MIB,
        .requested_bytes = ads_number(column[REQUEST]) * MIB,
        .cpus = ads_number(column[CPUS]),
    };
    double starter = ads_number(column[STARTER]);
    ad.who.starter = starter <= INT32_MAX ? (pid_t)starter : 0;
    ads_string(column[JOB], '\0', ad.who.job_id, sizeof ad.who.job_id);
    return ad;
}

int ads_parse(char *text, slot_ads *out) {
    slot_ads claims = {0};
    int error = 0;
    for (char *column[COLUMNS]; !error && ads_row(&text, column, COLUMNS);) {
        bool is_slot = text_equal(column[TYPE], "\"Machine\"");
        if (!is_slot && !text_equal(column[TYPE], "\"Slot.Claim\""))
            continue;
        struct slot_ad ad = slot_from(column);
        bool yes = text_equal(column[SECOND_START], "true");
        ad.access_point_agrees = is_slot && yes;
        if (!is_slot && !text_equal(column[SECOND_START], "undefined"))
            ad.may_be_cut_short = yes ? TRUTH_YES : TRUTH_NO;
        if (!VEC_ADD(is_slot ? out : &claims, ad))
            error = -ENOMEM;
    }
    VEC_EACH (ad, out) {
        const char *id = ad->who.global_job_id;
        const struct slot_ad *claim =
            id[0] ? VEC_FIND(each, &claims, text_equal(id, each->who.global_job_id)) : NULL;
        ad->may_be_cut_short = claim ? claim->may_be_cut_short : TRUTH_UNKNOWN;
        ad->requested_bytes = claim ? claim->requested_bytes : ad->requested_bytes;
    }
    VEC_FREE(&claims);
    return error;
}

static bool is_knob(const char *name, const char *pattern) {
    const char *plain = strrchr(name, '.');
    return fnmatch(pattern, plain ? plain + 1 : name, FNM_CASEFOLD) == 0;
}

int ads_parse_config(char *text, struct condor_config *out) {
    TEXT_COPY(out->base_cgroup, DEFAULT_BASE_CGROUP);
    for (char *line; (line = text_split(&text, '\n'));) {
        const char *name = text_split(&line, ' ');
        const char *path = text_after(line, "= ");
        if (name && is_knob(name, "BASE_CGROUP"))
            TEXT_COPY(out->base_cgroup, path ? path : "");
        if (!name || !path || path[0] != '/' || strlen(path) >= DIR_SIZE)
            continue;
        if (is_knob(name, "STARTD_ADDRESS_FILE"))
            TEXT_COPY(out->address_file, path);
        if (is_knob(name, "STARTD_HISTORY"))
            TEXT_COPY(out->history_file, path);
        if (!is_knob(name, "EXECUTE") && !is_knob(name, "SLOT*_EXECUTE"))
            continue;
        struct execute_dir *dir = VEC_PUSH(&out->execute);
        if (!dir)
            return -ENOMEM;
        TEXT_COPY(dir->path, path);
    }
    return 0;
}
