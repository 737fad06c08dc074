#include "schedd/settings.h"

#include "base/system.h"
#include "condor/whole_ad.h"

#include <ctype.h>

const char *const LEARN_MODE_NAMES[] = {"off", "up", "both"};

#define EACH_NAME(name, list)                                                                      \
    for (char *rest_##name = (list), *name;                                                        \
         rest_##name && (name = strtok_r(rest_##name, ", \t\n", &rest_##name));)

/* The dump has "NAME = value" on one line, or "NAME @=end", then lines, then "@end". */
static char *find_exactly(const char *dump, const char *name) {
    size_t length = strlen(name);
    for (const char *line = dump, *end; *line; line = end + (*end != '\0')) {
        end = strchrnul(line, '\n');
        const char *value = line + strcspn(line, " \n");
        bool wanted = value == line + length && !strncasecmp(line, name, length);
        if (text_after(value, " @=")) {
            value = end;
            end = strstr(end, "\n@") ?: end;
        } else if (!(value = text_after(value, " ="))) {
            continue;
        }
        while (value < end && isspace((unsigned char)*value))
            value++;
        if (wanted)
            return strndup(value, (size_t)(end - value));
    }
    return NULL;
}

/* The value for the schedd, for the caller to free. NULL if it is not set, or is empty. */
static char *find(const char *dump, const char *name) {
    char *value = find_exactly(dump, FORMAT("SCHEDD.%s", name)) ?: find_exactly(dump, name);
    for (char *at = value; at && (at = strchr(at, '\n'));)
        *at = ' ';
    if (value && value[0])
        return value;
    free(value);
    return NULL;
}

static bool copy_setting(const char *dump, const char *name, char *out, size_t size) {
    AUTO_FREE char *value = find(dump, name);
    text_format(out, size, "%s", value ? value : "");
    return value;
}

static bool is_set(const char *dump, const char *name) {
    return copy_setting(dump, name, (char[1]){0}, 1);
}

/* 1 or 0, as HTCondor reads a boolean. -1 for any other text. */
static int truth_of(const char *dump, const char *name) {
    static const char *const WORDS[] = {"false", "true", "no", "yes", "0", "1", "f", "t"};
    char value[8];
    bool set = copy_setting(dump, name, value, sizeof value);
    for (size_t i = 0; i < COUNT_OF(WORDS); i++)
        if (!strcasecmp(value, WORDS[i]))
            return (int)i % 2;
    return set ? -1 : 0;
}

static bool lists_request(const char *dump, const char *name) {
    char *value = find(dump, name);
    bool listed = value && expression_mentions(value, "RequestMemory");
    free(value);
    return listed;
}

/* A requirement's MY is the schedd's ad. Its names, and what the site has added, are known here. */
static char *requirement_in_job_ad(const char *dump, const char *rule) {
    char host[256];
    char name[256];
    copy_setting(dump, "FULL_HOSTNAME", host, sizeof host);
    if (copy_setting(dump, "SCHEDD_NAME", name, sizeof name) && !strchr(name, '@'))
        TEXT_APPEND(name, "@%s", host);
    struct formatted schedd =
        text_formatted("Name = \"%s\"; Machine = \"%s\"; ", name[0] ? name : host, host);
    AUTO_FREE char *attributes = find(dump, "SCHEDD_ATTRS");
    EACH_NAME (attribute, attributes) {
        AUTO_FREE char *value = find(dump, attribute);
        if (value && expression_mentions(rule, attribute))
            TEXT_APPEND(schedd.text, "%s = %s; ", attribute, value);
    }
    return text_printed(
        "[TARGET = parent; JOB = parent; SCHEDD = self; %sSlotmemMet = (%s) && true].SlotmemMet",
        schedd.text, rule);
}

/* False if memory has run out. */
static bool parse_requirements(const char *dump, struct schedd_settings *out) {
    AUTO_FREE char *names = find(dump, "SUBMIT_REQUIREMENT_NAMES");
    EACH_NAME (name, names) {
        AUTO_FREE char *text = find(dump, FORMAT("SUBMIT_REQUIREMENT_%s", name));
        if (!text || truth_of(dump, FORMAT("SUBMIT_REQUIREMENT_%s_IS_WARNING", name)) == 1)
            continue;
        struct submit_rule *rule = VEC_PUSH(&out->requirements);
        if (!rule || !(rule->expression = requirement_in_job_ad(dump, text)))
            return false;
        TEXT_LABEL(rule->name, FORMAT("SUBMIT_REQUIREMENT_%s", name));
        rule->names_request = expression_mentions(text, "RequestMemory");
    }
    return true;
}

static void print_transforms(FILE *out, const char *dump) {
    AUTO_FREE char *names = find(dump, "JOB_TRANSFORM_NAMES");
    EACH_NAME (name, names) {
        AUTO_FREE char *rules = find(dump, FORMAT("JOB_TRANSFORM_%s", name));
        if (rules && strcasestr(rules, "RequestMemory") && strcasecmp(name, "Slotmem") != 0)
            fprintf(out, "%s%s", ftell(out) ? "," : "", name);
    }
}

static void print_periodic(FILE *out, const char *dump, const char *own, const char *setting) {
    AUTO_FREE char *names = find(dump, FORMAT("%s_NAMES", setting));
    AUTO_FREE char *plain = find(dump, setting);
    fprintf(out, "(%s && true) =?= true || ((%s) && true) =?= true", own, plain ?: "false");
    EACH_NAME (name, names) {
        AUTO_FREE char *rule = find(dump, FORMAT("%s_%s", setting, name));
        if (rule && strcasecmp(name, "Slotmem") != 0)
            fprintf(out, " || ((%s) && true) =?= true", rule);
    }
}

static void print_release_rule(FILE *out, const char *dump) {
    print_periodic(out, dump, "PeriodicRelease", "SYSTEM_PERIODIC_RELEASE");
}

static void print_hold_rule(FILE *out, const char *dump) {
    print_periodic(out, dump, "PeriodicHold", "SYSTEM_PERIODIC_HOLD");
    fputs(" || ", out);
    print_periodic(out, dump, "PeriodicVacate", "SYSTEM_PERIODIC_VACATE");
}

static void print_remove_rule(FILE *out, const char *dump) {
    print_periodic(out, dump, "PeriodicRemove", "SYSTEM_PERIODIC_REMOVE");
}

/* Sets *out to what is printed, or to NULL if that is nothing. False if memory has run out. */
static bool compose(void (*print)(FILE *, const char *), const char *dump, char **out) {
    size_t length = 0;
    FILE *text = open_memstream(out, &length);
    if (!text)
        return false;
    print(text, dump);
    bool whole = fclose(text) == 0;
    if (!length) {
        free(*out);
        *out = NULL;
    }
    return whole;
}

static bool parse_learning(const char *dump, struct schedd_settings *out) {
    AUTO_FREE char *mode = find(dump, "SLOTMEM_LEARN");
    while (mode && strcasecmp(mode, LEARN_MODE_NAMES[out->learn]) != 0)
        if (out->learn++ == LEARN_BOTH) {
            out->learn = LEARN_OFF;
            return false;
        }
    return true;
}

bool settings_parse(const char *dump, struct schedd_settings *out, char problem[PROBLEM_SIZE]) {
    int dry_run = truth_of(dump, "SLOTMEM_DRY_RUN");
    int learn_dry_run = truth_of(dump, "SLOTMEM_LEARN_DRY_RUN");
    *out = (struct schedd_settings){
        .installed = is_set(dump, DAEMON_NAME),
        .old_transform = is_set(dump, "JOB_TRANSFORM_Slotmem"),
        .dry_run = dry_run,
        .learn_dry_run = dry_run || learn_dry_run,
        .request_protected = lists_request(dump, "PROTECTED_JOB_ATTRS") ||
                             lists_request(dump, "IMMUTABLE_JOB_ATTRS") ||
                             lists_request(dump, "SECURE_JOB_ATTRS"),
        .flocks = is_set(dump, "FLOCK_TO"),
    };
    copy_setting(dump, "JOB_QUEUE_LOG", out->queue_log, sizeof out->queue_log);
    copy_setting(dump, "HISTORY", out->history, sizeof out->history);
    copy_setting(dump, "LOG", out->log_dir, sizeof out->log_dir);
    copy_setting(dump, "CONDOR_IDS", out->condor_ids, sizeof out->condor_ids);
    copy_setting(dump, "SCHEDD_CLASSAD_USER_MAP_NAMES", out->user_maps, sizeof out->user_maps);
    const char *wrong = NULL;
    if (!parse_requirements(dump, out) || !compose(print_transforms, dump, &out->transforms) ||
        !compose(print_release_rule, dump, &out->release_rule) ||
        !compose(print_hold_rule, dump, &out->hold_rule) ||
        !compose(print_remove_rule, dump, &out->remove_rule))
        wrong = "out of memory";
    else if (!out->queue_log[0] || !out->log_dir[0])
        wrong = "HTCondor's config has no JOB_QUEUE_LOG or no LOG";
    else if (dry_run < 0 || learn_dry_run < 0)
        wrong = "SLOTMEM_DRY_RUN and SLOTMEM_LEARN_DRY_RUN must be true or false";
    else if (!parse_learning(dump, out))
        wrong = "SLOTMEM_LEARN must be off, up or both";
    text_format(problem, PROBLEM_SIZE, "%s", wrong ? wrong : "");
    return !wrong;
}

/* A setting may have a unit, as in 16G or 3m, or be an expression. That is evaluated with no job,
 * so nothing that an owner writes can move it. */
static bool read_number(struct condor *condor, const char *dump, const char *name, enum unit unit,
                        double *number) {
    AUTO_FREE char *value = find(dump, name);
    struct amount amount;
    if (!value)
        return true;
    if (amount_parse(value, unit, &amount) && !amount.is_share) {
        bool in_bytes = unit == UNIT_BYTES && isalpha((unsigned char)value[strlen(value) - 1]);
        *number = floor(in_bytes ? amount.number / MIB : amount.number);
    } else {
        struct trial trial = {&(struct whole_ad){0}, .result = NAN};
        whole_ads_evaluate(condor, &trial, 1, NULL, value);
        *number = trial.result;
    }
    if (!(*number >= 0)) {
        char shown[80];
        text_line(shown, sizeof shown, value);
        TEXT_FORMAT(condor->problem, "%s must be a number from 0 up, and is %s", name, shown);
    }
    return *number >= 0;
}

bool settings_read(struct condor *condor, struct schedd_settings *out) {
    *out = (struct schedd_settings){0};
    AUTO_FREE char *dump =
        CONDOR_RUN(condor, "condor_config_val", "-subsystem", "SCHEDD", "-dump", "-expand");
    if (!dump || !settings_parse(dump, out, condor->problem))
        return false;
    struct retry_rules *rules = &out->rules;
    *rules = (struct retry_rules){.max_request_mib = 16384, .max_retries = 3};
    AUTO_FREE char *releases = find(dump, "SYSTEM_MAX_RELEASES");
    rules->max_releases = fmin(ads_number(releases ?: ""), INFINITY);
    bool good =
        read_number(condor, dump, "SLOTMEM_RELEASE_DELAY", UNIT_SECONDS, &rules->delay_seconds) &&
        read_number(condor, dump, "SLOTMEM_MAX_REQUEST_MEMORY", UNIT_BYTES,
                    &rules->max_request_mib) &&
        read_number(condor, dump, "SLOTMEM_MAX_RETRIES", UNIT_NUMBER, &rules->max_retries) &&
        read_number(condor, dump, "SLOTMEM_GIVE_UP_AGE", UNIT_SECONDS, &rules->max_age_seconds);
    if (!rules->max_age_seconds)
        rules->max_age_seconds = INFINITY;
    return good;
}

void settings_free(struct schedd_settings *settings) {
    VEC_EACH (rule, &settings->requirements)
        free(rule->expression);
    VEC_FREE(&settings->requirements);
    free(settings->transforms);
    free(settings->release_rule);
    free(settings->hold_rule);
    free(settings->remove_rule);
    settings->transforms = settings->release_rule = NULL;
    settings->hold_rule = settings->remove_rule = NULL;
}

struct formatted settings_describe(const struct schedd_settings *settings) {
    if (!settings->installed)
        return text_formatted("50-slotmem-schedd.conf is not in force");
    return text_formatted("resizing is %s; learning is %s%s, up to %.0f MiB",
                          settings->dry_run ? "a dry run" : "live",
                          LEARN_MODE_NAMES[settings->learn],
                          settings->learn && settings->learn_dry_run ? " in a dry run" : "",
                          settings->rules.max_request_mib);
}
