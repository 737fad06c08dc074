#include "condor/slot_cut.h"

#include "condor/collector.h"
#include "condor/startd.h"

enum { MEMORY, CPUS, PLAIN_MEMORY, PLAIN_CPUS, MUST_ROUND, POLICY, RULE };

#define MEMORY_RULE "MODIFY_REQUEST_EXPR_REQUESTMEMORY"
#define CPUS_RULE "MODIFY_REQUEST_EXPR_REQUESTCPUS"
#define MUST_RULE "MUST_MODIFY_REQUEST_EXPRS"
#define DEFAULT_MEMORY_RULE "quantize(RequestMemory,{128})"

/* A consumption policy is in the slot's ad, whatever the config advertises. */
#define MEMORY_POLICY "unparse(ConsumptionMemory)"
#define CPUS_POLICY "unparse(ConsumptionCpus)"

/* The arguments and the result are ClassAd expressions. Where `rule` gives no text, `otherwise` is
 * the rule. It is evaluated in a job ad nested in the slot's, where MY and TARGET mean nothing. A
 * bare name there is the job's attribute, or else the slot's. */
static char *applied(const char *rule, const char *otherwise, const char *mib, const char *cpus) {
    if (!mib || !cpus)
        return NULL;
    return text_printed(
        "ifThenElse(PartitionableSlot =!= true, undefined, eval(strcat(\"[RequestMemory = \", "
        "%s, \"; RequestCpus = \", %s, \"; SlotmemSize = int(\", ifThenElse(%s == \"\", "
        "\"%s\", replaceAll(\"(?i)(?<![a-z0-9_])(MY|TARGET)[.]\", %s, \"\")), "
        "\")].SlotmemSize\")))",
        mib, cpus, rule, otherwise, rule);
}

/* The rules are expressions that give their text. The startd rounds the cores first. */
static bool compose(const char *memory_rule, const char *cpus_rule, const char *must_round,
                    double request_bytes, double request_cpus, struct slot_cut_columns *out) {
    char mib[32];
    char cpus[32];
    TEXT_FORMAT(mib, "%.0f", request_bytes / MIB);
    TEXT_FORMAT(cpus, "%.0f", request_cpus);
    AUTO_FREE char *rounded_cpus = applied(cpus_rule, "RequestCpus", mib, cpus);
    AUTO_FREE char *rounded_mib = applied(memory_rule, DEFAULT_MEMORY_RULE, mib, rounded_cpus);
    *out = (struct slot_cut_columns){{
        [MEMORY] = applied(MEMORY_POLICY, "RequestMemory", rounded_mib, rounded_cpus),
        [CPUS] = applied(CPUS_POLICY, "RequestCpus", mib, rounded_cpus),
        [PLAIN_MEMORY] = applied(MEMORY_POLICY, "RequestMemory", mib, cpus),
        [PLAIN_CPUS] = applied(CPUS_POLICY, "RequestCpus", mib, cpus),
        [MUST_ROUND] = text_printed("(%s) && true", must_round),
        [POLICY] = text_printed(ON_ONE_LINE("%s"), MEMORY_POLICY),
        [RULE] = text_printed(ON_ONE_LINE("%s"), memory_rule),
    }};
    for (size_t i = 0; i < SLOT_CUT_COLUMNS; i++)
        if (!out->at[i])
            return false;
    return true;
}

bool slot_cut_columns_for(double request_bytes, double cpus, struct slot_cut_columns *out) {
    return compose("unparse(" MEMORY_RULE ")", "unparse(" CPUS_RULE ")", MUST_RULE, request_bytes,
                   cpus, out);
}

void slot_cut_columns_free(struct slot_cut_columns *columns) {
    for (size_t i = 0; i < SLOT_CUT_COLUMNS; i++)
        free(columns->at[i]);
}

bool slot_cut_from(char *const cell[SLOT_CUT_COLUMNS], struct slot_cut *out) {
    const char *policy = ads_unquote(cell[POLICY]);
    const char *rule = ads_unquote(cell[RULE]);
    *out = (struct slot_cut){.bytes = ads_number(cell[MEMORY]) * MIB,
                             .cpus = ads_number(cell[CPUS]),
                             .plain_bytes = ads_number(cell[PLAIN_MEMORY]) * MIB,
                             .plain_cpus = ads_number(cell[PLAIN_CPUS]),
                             .must_round = text_equal(cell[MUST_ROUND], "true"),
                             .assumed = !rule[0]};
    TEXT_COPY(out->setting, policy[0] ? "CONSUMPTION_MEMORY" : MEMORY_RULE);
    text_line(out->expression, sizeof out->expression,
              policy[0] ? policy : (rule[0] ? rule : DEFAULT_MEMORY_RULE));
    return !out->assumed;
}

/* Gives the rule as a ClassAd string. SLOT_TYPE_N_NAME overrides NAME in slots of type N. */
static char *read_rule(struct condor *startd, double slot_type, const char *name,
                       const char *otherwise) {
    struct setting rule;
    if (!(slot_type > 0 &&
          startd_read_setting(startd, FORMAT("SLOT_TYPE_%.0f_%s", slot_type, name), &rule) &&
          rule.defined) &&
        !startd_read_setting(startd, name, &rule))
        return NULL;
    char escaped[2 * SETTING_SIZE];
    char *to = escaped;
    for (const char *from = rule.defined ? rule.value : otherwise; *from; *to++ = *from++)
        if (*from == '"')
            *to++ = '\\';
    *to = '\0';
    return text_printed("\"%s\"", escaped);
}

bool slot_cut_ask(struct condor *startd, double slot_id, double request_bytes, double cpus,
                  struct slot_cut *out) {
    char slot[96];
    TEXT_FORMAT(slot, "SlotID == %.0f && SlotType == \"Partitionable\"", slot_id);
    AUTO_FREE char *type = STARTD_STATUS(startd, "-constraint", slot, "-af", "SlotTypeID");
    char *rest = type;
    char *cell[SLOT_CUT_COLUMNS];
    if (!ads_row(&rest, cell, 1))
        return false;
    AUTO_FREE char *memory = read_rule(startd, ads_number(cell[0]), MEMORY_RULE, "RequestMemory");
    AUTO_FREE char *cores =
        memory ? read_rule(startd, ads_number(cell[0]), CPUS_RULE, "RequestCpus") : NULL;
    struct setting must;
    __attribute__((cleanup(slot_cut_columns_free))) struct slot_cut_columns columns = {0};
    if (!cores || !startd_read_setting(startd, MUST_RULE, &must) ||
        !compose(memory, cores, must.defined ? must.value : "false", request_bytes, cpus, &columns))
        return false;
    AUTO_FREE char *row =
        STARTD_STATUS(startd, "-constraint", slot, "-af:tV", SLOT_CUT_EACH_COLUMN(columns));
    rest = row;
    return ads_row(&rest, cell, SLOT_CUT_COLUMNS) && slot_cut_from(cell, out);
}
