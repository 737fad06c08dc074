#include "cli/ask.h"

#include "base/child.h"
#include "base/file.h"
#include "base/text.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <string.h>

enum { TIMEOUT_SECONDS = 15, OUTPUT_LIMIT = 4 << 20, MAX_WORDS = 32 };

bool ask_open(struct asker *asker, const struct sampler *sampler) {
    const struct startd_link *link = &sampler->startd;
    AUTO_CLOSE int startd =
        link->pid ? proc_hold(sampler->host.proc, link->pid, link->start_ticks) : -1;
    *asker = (struct asker){.tools = condor_find_tools("", startd)};
    struct condor_config config = {0};
    bool configured = condor_read_config(&asker->tools, &config, asker->problem);
    VEC_FREE(&config.execute);
    if (!configured)
        return false;
    char text[sizeof asker->address] = "";
    file_peek(AT_FDCWD, config.address_file, text, sizeof text);
    text_line(asker->address, sizeof asker->address, text);
    if (asker->address[0] != '<')
        TEXT_FORMAT(asker->problem, "no startd has left its address in %s", config.address_file);
    return asker->address[0] == '<';
}

static struct child_result run(struct asker *asker, const char *tool, const char *option,
                               const char *const *words) {
    char path[PATH_MAX];
    char config[PATH_MAX];
    TEXT_FORMAT(path, "%s/%s", asker->tools.dir, tool);
    TEXT_FORMAT(config, "CONDOR_CONFIG=%s", asker->tools.config_file);
    const char *environment[] = {"LC_ALL=C", asker->tools.config_file[0] ? config : NULL, NULL};
    const char *line[MAX_WORDS] = {path, option, asker->address};
    for (size_t count = 3; *words && count < MAX_WORDS - 1; count++)
        line[count] = *words++;
    struct child_result result = child_run(&(struct child_request){
        (char *const *)line, (char *const *)environment, TIMEOUT_SECONDS, OUTPUT_LIMIT});
    char end[64];
    char said[120];
    child_describe(&result, TIMEOUT_SECONDS, end, sizeof end);
    text_line(said, sizeof said, result.output ? result.output : "no output");
    TEXT_FORMAT(asker->problem, "%s: %s: %s", tool, end, said);
    return result;
}

char *ask_tool(struct asker *asker, const char *tool, const char *option,
               const char *const *words) {
    struct child_result result = run(asker, tool, option, words);
    if (child_succeeded(&result) && !result.truncated)
        return result.output;
    free(result.output);
    return NULL;
}

bool ask_row(char **rest, char **cells, size_t count) {
    for (char *line; (line = text_split(rest, '\n'));) {
        size_t found = 0;
        while (found < count && (cells[found] = text_split(&line, '\t')))
            found++;
        if (found == count)
            return true;
    }
    return false;
}

bool ask_setting(struct asker *asker, const char *name, struct setting *out) {
    struct child_result result = run(asker, "condor_config_val", "-address",
                                     (const char *const[]){"-startd", "-verbose", name, NULL});
    AUTO_FREE char *text = result.output;
    *out = (struct setting){0};
    if (result.end != CHILD_EXITED || !text)
        return false;
    if (text_after(text, "Not defined"))
        return true;
    const char *value = strstr(text, " = ");
    const char *source = strstr(text, "# at: ");
    if (result.code || !value)
        return false;
    text_line(out->value, sizeof out->value, value + strlen(" = "));
    text_line(out->source, sizeof out->source, source ? source + strlen("# at: ") : "");
    out->defined = out->value[0];
    return true;
}

bool ask_slot_setting(struct asker *asker, double slot_type, const char *name,
                      struct setting *out) {
    char own[128];
    TEXT_FORMAT(own, "SLOT_TYPE_%.0f_%s", slot_type, name);
    return (slot_type > 0 && ask_setting(asker, own, out) && out->defined) ||
           ask_setting(asker, name, out);
}

/* In an ad nested in the slot's, a bare name is the job's attribute, or else the slot's. */
static void drop_scopes(char *text) {
    for (char *at = text; *at; at++) {
        if (at > text && (isalnum((unsigned char)at[-1]) || at[-1] == '_'))
            continue;
        if (!strncasecmp(at, "MY.", 3) || !strncasecmp(at, "TARGET.", 7))
            memset(at, ' ', strcspn(at, ".") + 1);
    }
}

bool ask_rounding(struct asker *asker, double slot_id, double request_bytes, double cpus,
                  struct rounding *out) {
    char slot[96];
    TEXT_FORMAT(slot, "SlotID == %.0f && SlotType == \"Partitionable\"", slot_id);
    AUTO_FREE char *policy =
        ASK_SLOTS(asker, "-constraint", slot, "-af:rt", "SlotTypeID", "ConsumptionMemory");
    char *rest = policy;
    char *cell[2];
    struct setting rule;
    *out = (struct rounding){.setting = "MODIFY_REQUEST_EXPR_REQUESTMEMORY"};
    if (!policy || !ask_row(&rest, cell, COUNT_OF(cell)))
        return false;
    if (!text_equal(cell[1], "undefined")) {
        TEXT_COPY(out->setting, "CONSUMPTION_MEMORY");
        text_line(rule.value, sizeof rule.value, cell[1]);
    } else if (!ask_slot_setting(asker, ads_number(cell[0]), out->setting, &rule)) {
        return false;
    }
    TEXT_COPY(out->expression, rule.value);
    drop_scopes(rule.value);
    char job[SETTING_SIZE + 128];
    TEXT_FORMAT(job,
                "[RequestMemory = %.0f; RequestCpus = %.0f; SlotmemSize = int(%s)].SlotmemSize",
                request_bytes / MIB, cpus, rule.value[0] ? rule.value : "RequestMemory");
    AUTO_FREE char *size = ASK_SLOTS(asker, "-constraint", slot, "-af", job);
    rest = size;
    out->bytes = size && ask_row(&rest, cell, 1) ? ads_number(cell[0]) * MIB : NAN;
    return true;
}
