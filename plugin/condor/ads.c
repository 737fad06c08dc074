#include "condor/ads.h"

#include <fnmatch.h>

enum {
    COLUMN_TYPE,
    COLUMN_NAME,
    COLUMN_SLOT_TYPE,
    COLUMN_STATE,
    COLUMN_MEMORY,
    COLUMN_CPUS,
    COLUMN_JOB_ID,
    COLUMN_USER,
    COLUMN_STARTER,
    COLUMN_GLOBAL_JOB_ID,
    COLUMN_REQUEST,
    COLUMNS,
};

bool ads_row(char **rest, char **cells, size_t count) {
    for (char *line; *rest && (line = text_split(rest, '\n'));) {
        size_t found = 0;
        while (found + 1 < count && (cells[found] = text_split(&line, '\t')))
            found++;
        cells[found] = line;
        if (*line)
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

static struct slot_ad slot_from(char *const column[COLUMNS]) {
    double starter = ads_number(column[COLUMN_STARTER]);
    struct slot_ad ad = {
        .partitionable = text_equal(column[COLUMN_SLOT_TYPE], "\"Partitionable\""),
        .claimed = text_equal(column[COLUMN_SLOT_TYPE], "\"Dynamic\"") ||
                   text_equal(column[COLUMN_STATE], "\"Claimed\"") ||
                   text_equal(column[COLUMN_STATE], "\"Preempting\""),
        .memory_bytes = ads_number(column[COLUMN_MEMORY]) * MIB,
        .requested_bytes = ads_number(column[COLUMN_REQUEST]) * MIB,
        .cpus = ads_number(column[COLUMN_CPUS]),
        .starter = starter <= INT32_MAX ? (pid_t)starter : 0,
    };
    ads_string(column[COLUMN_NAME], '@', ad.slot, sizeof ad.slot);
    ads_string(column[COLUMN_NAME], '\0', ad.name, sizeof ad.name);
    ads_string(column[COLUMN_JOB_ID], '\0', ad.job_id, sizeof ad.job_id);
    ads_string(column[COLUMN_GLOBAL_JOB_ID], '\0', ad.global_job_id, sizeof ad.global_job_id);
    ads_string(column[COLUMN_USER], '@', ad.owner, sizeof ad.owner);
    ads_string(column[COLUMN_USER], '\0', ad.user, sizeof ad.user);
    return ad;
}

int ads_parse(char *text, slot_ads *out) {
    slot_ads claims = {0};
    int error = 0;
    for (char *column[COLUMNS]; !error && ads_row(&text, column, COLUMNS);) {
        bool is_slot = text_equal(column[COLUMN_TYPE], "\"Machine\"");
        if (!is_slot && !text_equal(column[COLUMN_TYPE], "\"Slot.Claim\""))
            continue;
        if (!VEC_ADD(is_slot ? out : &claims, slot_from(column)))
            error = -ENOMEM;
    }
    VEC_EACH (ad, out)
        VEC_EACH (claim, &claims)
            if (ad->global_job_id[0] && text_equal(ad->global_job_id, claim->global_job_id))
                ad->requested_bytes = claim->requested_bytes;
    VEC_FREE(&claims);
    return error;
}

static bool is_knob(const char *name, const char *pattern) {
    const char *plain = strrchr(name, '.');
    return fnmatch(pattern, plain ? plain + 1 : name, FNM_CASEFOLD) == 0;
}

int ads_parse_config(char *text, struct condor_config *out) {
    for (char *line; (line = text_split(&text, '\n'));) {
        const char *name = text_split(&line, ' ');
        const char *path = text_after(line, "= ");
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
