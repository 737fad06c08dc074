#include "condor/startd.h"

enum { ADDRESS_FILE_LIMIT = 16384 };

bool condor_read_config(struct condor *condor, struct condor_config *out) {
    AUTO_FREE char *text = CONDOR_RUN(condor, "condor_config_val", "-dump", "-expand", "EXECUTE",
                                      "STARTD_ADDRESS_FILE", "STARTD_HISTORY", "BASE_CGROUP");
    if (text)
        TEXT_COPY(condor->problem, "condor_config_val names no EXECUTE directory");
    return text && ads_parse_config(text, out) == 0 && out->execute.count;
}

static bool read_address(struct condor *condor, const char *file) {
    AUTO_FREE char *text = NULL;
    ssize_t length = file_load(AT_FDCWD, file, ADDRESS_FILE_LIMIT, &text);
    text_line(condor->address, sizeof condor->address, length > 0 ? text : "");
    text_line(condor->problem, sizeof condor->problem,
              FORMAT("%s: %s", file, length < 0 ? file_problem(length) : "not an address"));
    return condor->address[0] == '<' && condor->address[strlen(condor->address) - 1] == '>';
}

static bool read_slots(struct condor *condor, bool with_jobs, bool with_rules, slot_ads *out) {
    const char *last = with_rules ? MAY_START_TWICE : "undefined";
    AUTO_FREE char *text = with_jobs
                               ? STARTD_STATUS(condor, "-snapshot", "-af:tV", ADS_COLUMNS, last)
                               : STARTD_STATUS(condor, "-af:tV", ADS_COLUMNS, last);
    out->count = 0;
    if (text)
        TEXT_COPY(condor->problem, "condor_status printed no slot");
    return text && ads_parse(text, out) == 0 && out->count;
}

bool startd_read_slots(struct condor *condor, const char *address_file, bool with_rules,
                       slot_ads *out) {
    /* One outsized job ad makes the first query fail. The second still gives each slot's size. */
    return read_address(condor, address_file) && (read_slots(condor, true, with_rules, out) ||
                                                  read_slots(condor, false, with_rules, out));
}

bool startd_locate(struct condor *condor) {
    if (condor->address[0] == '<')
        return true;
    struct condor_config config = {0};
    bool configured = condor_read_config(condor, &config);
    VEC_FREE(&config.execute);
    return configured && read_address(condor, config.address_file);
}

bool schedd_locate(struct condor *condor) {
    char file[DIR_SIZE];
    condor_file_setting(condor, "SCHEDD_ADDRESS_FILE", file, sizeof file);
    return read_address(condor, file);
}

bool condor_lists_daemon(const struct setting *daemon_list, const char *daemon) {
    for (const char *at = daemon_list->value; *(at += strspn(at, ", ")); at += strcspn(at, ", "))
        if (strcspn(at, ", ") == strlen(daemon) && !strncasecmp(at, daemon, strlen(daemon)))
            return true;
    return false;
}

char *condor_config_val(struct condor *condor, const char *daemon, bool *found, const char *option,
                        const char *name) {
    return condor_run(condor,
                      condor->address[0] == '<'
                          ? CONDOR_WORDS("condor_config_val", "-address", condor->address,
                                         FORMAT("-%s", daemon), option, name)
                          : CONDOR_WORDS("condor_config_val", "-subsystem", daemon, option, name),
                      found);
}

bool condor_read_setting(struct condor *condor, const char *daemon, const char *name,
                         struct setting *out) {
    bool found = false;
    AUTO_FREE char *text = condor_config_val(condor, daemon, &found, "-verbose", name);
    *out = (struct setting){0};
    const char *value = text && found ? strstr(text, " = ") : NULL;
    if (!value || text_after(text, "Not defined"))
        return text && text_after(text, "Not defined");
    const char *source = strstr(text, "# at: ");
    text_line(out->value, sizeof out->value, value + strlen(" = "));
    text_line(out->source, sizeof out->source, source ? source + strlen("# at: ") : "");
    out->defined = out->value[0];
    return true;
}

bool drain_read(struct condor *condor, struct drain *out) {
    enum { NAME, DRAINING, ID, STATE, ACTIVITY, DROP_IN, RETIREMENT, REASON, CELLS };
    AUTO_FREE char *text = STARTD_STATUS(
        condor, "-af:tV", "Name", "Draining ?: false", "DrainingRequestId", "State", "Activity",
        "isBoolean(SlotmemDraining)", "unparse(MaxJobRetirementTime)", "DrainReason ?: \"\"");
    *out = (struct drain){0};
    for (char *rest = text, *cell[CELLS]; ads_row(&rest, cell, CELLS);) {
        out->claimed |= text_equal(cell[STATE], "\"Claimed\"");
        out->unfinished |=
            !text_equal(cell[STATE], "\"Drained\"") || !text_equal(cell[ACTIVITY], "\"Idle\"");
        out->lacks_drop_in |= !text_equal(cell[DROP_IN], "true");
        out->would_evict |= !strstr(cell[RETIREMENT], "SlotmemDraining");
        out->no_retirement |= text_equal(cell[RETIREMENT], "\"0\"");
        if (out->node[0])
            continue;
        TEXT_COPY(out->node, ads_node_of(ads_unquote(cell[NAME])));
        TEXT_LABEL(out->id, ads_unquote(cell[ID]));
        text_line(out->reason, sizeof out->reason, ads_unquote(cell[REASON]));
        if (!text_equal(cell[DRAINING], "false"))
            out->by =
                text_after(out->reason, DRAIN_REASON_PREFIX) ? DRAINER_SLOTMEM : DRAINER_OTHER;
    }
    return out->node[0];
}

struct start_survey startd_survey_start(struct condor *condor) {
    AUTO_FREE char *text = NULL;
    if (startd_locate(condor))
        text =
            STARTD_STATUS(condor, "-constraint", "Draining =!= true", "-af:rt", "SlotID", "Start");
    struct start_survey out = {0};
    for (char *rest = text, *cell[2]; ads_row(&rest, cell, COUNT_OF(cell)); out.slots++) {
        out.heeding += strstr(cell[1], "SlotmemHealthy") != NULL;
        out.shut += strcasecmp(cell[1], "false") == 0;
    }
    return out;
}
