#include "condor/workflow.h"

#include "base/common.h"

/* Each way to tell a step has keys of its own. */
enum source { BY_GROUP = 1, BY_PROGRAM, BY_NODE, BY_PEGASUS, BY_SNAKEMAKE, BY_MAKEFLOW };

#define KEY_OF(...)                                                                                \
    text_hash((const char *)(const uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

static struct clue *place_of_clue(struct work_reading *in, enum job_attribute attribute) {
    switch (attribute) {
    case Cmd:
        return &in->program;
    case Args:
        /* HTCondor prefers Arguments, where a job has both. */
        return in->arguments.kind ? NULL : &in->arguments;
    case Arguments:
        return &in->arguments;
    case JobBatchName:
        return &in->batch;
    case DAGNodeName:
        return &in->node;
    case pegasus_wf_name:
        return &in->pegasus_workflow;
    case pegasus_wf_xformation:
        return &in->transformation;
    default:
        return NULL;
    }
}

void work_take(struct work_reading *in, enum job_attribute attribute,
               const struct ad_value *value) {
    struct work *work = &in->work;
    struct clue *place = value->kind == AD_UNDEFINED ? NULL : place_of_clue(in, attribute);
    if (place) {
        struct clue clue = clue_read(attribute, value);
        *place = clue.kind ? clue : *place;
    }
    if (attribute == DAGManJobId)
        work->dag = ad_value_amount(value);
    if (attribute == TotalSubmitProcs)
        in->is_alone = value->number == 1;
    if (attribute == OnExitRemove)
        in->has_max_retries = value->kind == AD_EXPRESSION && strstr(value->text, "JobMaxRetries");
    if (value->kind != AD_STRING)
        return;
    if (attribute == JobBatchName)
        text_line(work->batch, sizeof work->batch, value->text);
    /* The outermost DAGMan hands its own id down to all nodes, as in "123.0". */
    const char *id = value->text;
    uint64_t cluster;
    if (attribute == JobBatchId && text_digits(&id, &cluster) && text_equal(id, ".0"))
        in->top_dag = fmin((double)cluster, INT32_MAX);
    if (attribute == SlotmemGroup && value->text[0]) {
        work->step_key = KEY_OF(BY_GROUP, text_hash(value->text, strlen(value->text)));
        TEXT_LABEL(work->step, value->text);
    }
}

/* The first to name the step wins, and SlotmemGroup has come before all. */
static void name_step(struct work *work, uint64_t key, const char *label) {
    if (work->step_key)
        return;
    work->step_key = key;
    TEXT_COPY(work->step, label);
}

/* A lone word may be the item of a `queue ... in` list, which differs in each job of a cluster. */
static uint64_t command_key(const struct work_reading *in) {
    const struct clue *arguments = &in->arguments;
    if (in->program.kind == CLUE_INTERPRETER && arguments->kind != CLUE_SCRIPT_ARGUMENTS)
        return arguments->other;
    return arguments->kind == CLUE_LONE_ARGUMENT && !in->is_alone ? 0 : arguments->step;
}

/* The name of a script or of an interpreter says little by itself. */
static void name_command(struct work *work, const struct work_reading *in) {
    const struct clue *program = &in->program;
    bool wraps = program->kind == CLUE_INTERPRETER || strchr(program->label, '.');
    bool has_more = wraps && command_key(in) && in->arguments.label[0];
    char label[NAME_SIZE];
    TEXT_COPY(label, program->label);
    if (has_more)
        TEXT_APPEND(label, ":%s", in->arguments.label);
    name_step(work,
              KEY_OF(BY_PROGRAM, program->step, command_key(in), in->batch.step, in->node.step),
              label);
}

/* A node's name tells more than the place of its program, which may be new for each node or run.
 * Pegasus plans each run into a new directory, with a script for each node. */
static void settle_node(struct work *work, const struct work_reading *in) {
    const struct clue *node = &in->node, *transformation = &in->transformation;
    if (transformation->kind == CLUE_NAME)
        name_step(work, KEY_OF(BY_PEGASUS, in->pegasus_workflow.step, transformation->step),
                  transformation->label);
    else if (node->kind == CLUE_NAME)
        name_step(work,
                  KEY_OF(BY_NODE, in->batch.step, node->step, in->program.other, command_key(in)),
                  node->label);
    if (!(work->dag > 0))
        return;
    work->run_key = (uint64_t)(in->top_dag > 0 ? in->top_dag : work->dag);
    /* Two sub-DAGs may use the same names. */
    work->task_key = node->kind ? (uint32_t)KEY_OF((uint64_t)work->dag, node->task) ?: 1 : 0;
}

/* A job's script leaves a file when it fails, and the common profile gives up at a hold. */
static void settle_snakemake_script(struct work *work, const struct clue *script) {
    name_step(work, KEY_OF(BY_SNAKEMAKE, script->step), script->label);
    work->run_key = KEY_OF(BY_SNAKEMAKE, script->other);
    work->task_key = script->task + 1;
    work->first_exit_counts = true;
}

/* The batch's name is "RULE-JOB". Before its version 0.2 the plugin gave up at a hold, and the only
 * sign of those versions is that they gave each job max_retries. */
static void settle_snakemake_call(struct work *work, const struct work_reading *in) {
    const struct clue *call = &in->arguments;
    name_step(work, KEY_OF(BY_SNAKEMAKE, call->step, in->batch.step), call->label);
    work->run_key = call->other ? KEY_OF(BY_SNAKEMAKE, call->other) : 0;
    work->task_key = in->batch.kind ? in->batch.task + 1 : 0;
    work->first_exit_counts = in->has_max_retries;
}

/* Its arguments are the rule's command. Only the wrapper's directory tells its runs apart. */
static void settle_makeflow(struct work *work, const struct work_reading *in) {
    name_step(work, KEY_OF(BY_MAKEFLOW, in->arguments.other, in->batch.step),
              in->arguments.label[0] ? in->arguments.label : in->program.label);
    work->run_key = KEY_OF(BY_MAKEFLOW, in->program.step);
}

struct work work_settle(const struct work_reading *in) {
    struct work work = in->work;
    work.dag = work.dag > 0 ? work.dag : NAN;
    enum clue_kind program = in->program.kind, arguments = in->arguments.kind;
    if (program == CLUE_SNAKEMAKE_SCRIPT || arguments == CLUE_SNAKEMAKE_SCRIPT)
        settle_snakemake_script(&work,
                                program == CLUE_SNAKEMAKE_SCRIPT ? &in->program : &in->arguments);
    else if (arguments == CLUE_SNAKEMAKE_CALL)
        settle_snakemake_call(&work, in);
    /* An owner's own script may have that name too, but Makeflow submits jobs one by one. */
    else if (program == CLUE_MAKEFLOW_WRAPPER && in->is_alone && arguments && !in->node.kind)
        settle_makeflow(&work, in);
    else
        settle_node(&work, in);
    /* Nextflow puts nothing of a task's process into the ad, and polls a file for its exit code. */
    if (program == CLUE_NEXTFLOW_WRAPPER) {
        name_step(&work, 0, "nextflow");
        work.first_exit_counts = true;
    } else if (program) {
        name_command(&work, in);
    }
    return work;
}
