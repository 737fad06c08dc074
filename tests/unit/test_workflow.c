/* The ads here have the form in which each manager submits its jobs. */
#include "schedd/job_table.h"
#include "unit.h"

static bool keep(const struct job_ad *job, void *out) {
    *(struct job_ad *)out = *job;
    return true;
}

static struct job_ad read_ad(const char *text) {
    struct job_ad job = {0};
    char problem[PROBLEM_SIZE];
    FILE *file = fmemopen((char *)text, strlen(text), "r");
    ck_assert_msg(job_ads_read(file, keep, &job, problem), "%s", problem);
    fclose(file);
    return job;
}

static void store(struct job_table *table, struct job_id id, const char *lines) {
    AUTO_FREE char *copy = strdup(lines);
    job_table_add(table, id);
    for (char *rest = copy, *line; (line = text_split(&rest, '\n')) && *line;) {
        const char *name = text_split(&line, ' ');
        job_table_set(table, id, job_attribute_find(name), line + strlen("= "));
    }
}

static void assert_same_keys(const struct work *first, const struct work *second) {
    ck_assert_uint_eq(first->step_key, second->step_key);
    ck_assert_uint_eq(first->run_key, second->run_key);
    ck_assert_uint_eq(first->task_key, second->task_key);
    ck_assert(first->first_exit_counts == second->first_exit_counts);
}

/* The daemon reads ended jobs from the history and queued ones from its table. Both must agree. */
static struct work work_of(const char *lines) {
    struct job_ad whole = read_ad(FORMAT("ClusterId = 1\nProcId = 0\n%s\n", lines)), stored;
    struct job_table table = {0};
    store(&table, (struct job_id){1, 0}, lines);
    job_table_read(&table, job_table_find(&table, (struct job_id){1, 0}), &stored);
    job_table_clear(&table);
    assert_same_keys(&whole.work, &stored.work);
    ck_assert(whole.may_lower == !whole.work.first_exit_counts);
    return whole.work;
}

#define WORK(...) work_of(FORMAT(__VA_ARGS__))
#define assert_together(a, b) ck_assert((a).step_key && (a).step_key == (b).step_key)
#define assert_apart(a, b) ck_assert((a).step_key != (b).step_key)

/* Each row is one step. */
typedef const char *const steps[][8];

static void assert_steps(struct work (*read)(const char *), steps rows, size_t count) {
    for (size_t row = 0; row < count; row++)
        for (const char *const *text = rows[row]; *text; text++)
            for (size_t other = 0; other < count; other++)
                ck_assert_msg(
                    (read(*text).step_key == read(rows[other][0]).step_key) == (row == other),
                    "%s and %s are %s", *text, rows[other][0], row == other ? "apart" : "together");
}

#define NODE_AD                                                                                    \
    "Cmd = \"%s\"\nArgs = \"%s\"\nDAGNodeName = \"%s\"\nDAGManJobId = %d\n"                        \
    "JobBatchName = \"flow.dag+%d\"\nJobBatchId = \"%d.0\"\nTotalSubmitProcs = 1\n"

static struct work node_in(int top, int dag, const char *name) {
    return WORK(NODE_AD, "/home/a/wrap.sh", "", name, dag, top, top);
}

static struct work node(const char *name) {
    return node_in(40, 40, name);
}

static struct work node_with(const char *name, const char *program, const char *arguments) {
    return WORK(NODE_AD, program, arguments, name, 40, 40, 40);
}

TEST(the_name_of_a_node_tells_its_step) {
    static steps NAMES = {
        {"align_1", "align_2", "align_sampleA", "align-007", "align12", "align_B", "align"},
        {"sort_1", "sampleA_sort", "sample2_sort", "sort_3fa9c01e", "liver+sort_2", "a+b+sort"},
        {"align_index_1", "align_index_2"},
        {"call_chr1", "call_chrX"},
        {"s1_bowtie2", "s2_bowtie2"},
        {"s1_hisat2"},
        {"step1_001", "step1_002", "step_1_003"},
        {"step2_001"},
        {"stageA_1"},
        {"stageB_1"},
        {"A", "A1", "A2"},
        {"B"},
        {"fit+job1", "fit+job2"},
        {"plot+job1"},
        {"trim_liver"},
        {"trim_brain"},
        {"\xe6\x95\xb4_1", "\xe6\x95\xb4_2"},
        {"\xe5\x88\x97_1"},
    };
    assert_steps(node, NAMES, COUNT_OF(NAMES));
    ck_assert_str_eq(node("liver+align_sampleA").step, "align");
    ck_assert_str_eq(node("job17").step, "wrap.sh");
}

TEST(a_step_outlasts_its_run_and_a_task_its_attempt) {
    struct work first = node("align_1"), later = node_in(95, 95, "align_1");
    assert_together(first, later);
    ck_assert(first.run_key && later.run_key && first.run_key != later.run_key);
    struct work retry = WORK(NODE_AD, "/home/a/wrap.sh", "1", "align_1", 40, 40, 40);
    assert_same_keys(&first, &retry);
    ck_assert(first.task_key && first.task_key != node("align_2").task_key);
    ck_assert(first.task_key != node("liver+align_1").task_key);
    ck_assert(!first.first_exit_counts);

    struct work inner = node_in(40, 41, "align_1");
    assert_together(first, inner);
    ck_assert(inner.run_key == first.run_key && inner.task_key != first.task_key);
    ck_assert(inner.dag == 41);
    ck_assert_str_eq(inner.batch, "flow.dag+40");
    assert_apart(first, WORK(NODE_AD "JobBatchName = \"other.dag+40\"\n", "/home/a/wrap.sh", "",
                             "align_1", 40, 40, 40));
}

TEST(a_named_node_may_have_a_new_wrapper_in_a_new_place) {
    struct work first = node_with("align_1", "/data/monday/align_1.sh", "");
    assert_together(first, node_with("align_2", "/data/tuesday/align_2.sh", ""));
    assert_apart(first, node_with("align_3", "/data/monday/bwa", ""));
    assert_apart(node_with("job1", "/a/prog1", ""), node_with("job2", "/a/prog2", ""));
    assert_apart(node_with("n1", "/align/run.sh", ""), node_with("n2", "/sort/run.sh", ""));
    assert_apart(node_with("job1", "/w.sh", "align"), node_with("job2", "/w.sh", "sort"));
    assert_together(node_with("job1", "/w.sh", "fit liver"),
                    node_with("job2", "/w.sh", "fit lung"));
}

static struct work wrapped(const char *arguments) {
    return WORK("Cmd = \"/home/a/wrap.sh\"\nArguments = \"%s\"\nTotalSubmitProcs = 50\n",
                arguments);
}

static struct work interpreted(const char *arguments) {
    return WORK("Cmd = \"/usr/bin/python3.11\"\nArgs = \"%s\"\n", arguments);
}

TEST(the_arguments_of_a_plain_job_tell_its_step) {
    static steps WRAPPED = {
        {"", "17", "liver.fq out", "liver", "--sample liver", "/data/brain x", "sample7 out"},
        {"align 1", "align liver", "'align' 'a b.fq'", "align --threads 4"},
        {"sort 1", "--step sort", "--step=sort -i x", "-v --mode sort"},
        {"--stage 1 a"},
        {"--stage 2 a"},
        {"python train.py 1", "python train.py --set lung"},
        {"python test.py 1"},
        {"-Xmx2g -jar picard.jar SortSam I=a", "-Xmx3g -jar picard.jar SortSam I=b"},
        {"-Xmx2g -jar picard.jar MarkDuplicates I=a"},
        {"/opt/bin/sim 1", "/opt/bin/sim 2"},
        {"/opt/bin/reco 1"},
    };
    assert_steps(wrapped, WRAPPED, COUNT_OF(WRAPPED));
    static steps INTERPRETED = {
        {"fig1.py", "-u fig1.py --set lung"},
        {"fig2.py"},
        {"-m pkg.train --set lung", "-m pkg.train --set liver"},
        {"-m pkg.test"},
        {"/work/3fa9c01e/script"},
        {"/work/77b0d2aa/script"},
    };
    assert_steps(interpreted, INTERPRETED, COUNT_OF(INTERPRETED));
    ck_assert_str_eq(wrapped("align 1").step, "wrap.sh:align");
    ck_assert_str_eq(interpreted("-u /a/fig1.py 7").step, "python3.11:fig1.py");
    ck_assert_uint_eq(wrapped("align 1").run_key, 0);
}

TEST(a_plain_job_is_known_by_its_program_and_its_batch) {
    const char *first = "Cmd = \"/a/run.sh\"\nJobBatchName = \"align 2026-01-05\"\n";
    assert_together(work_of(first), WORK("%sJobBatchName = \"align 2026-02-11\"\n", first));
    assert_apart(work_of(first), WORK("%sJobBatchName = \"sort 2026-01-05\"\n", first));
    assert_apart(work_of(first), WORK("%sCmd = \"/b/run.sh\"\n", first));
    ck_assert_uint_eq(work_of("Args = \"align 1\"\n").step_key, 0);
}

static struct work pegasus(int run, const char *name, const char *transformation) {
    return WORK("Cmd = \"/home/a/pegasus/diamond/run%04d/00/00/%s.sh\"\nDAGNodeName = \"%s\"\n"
                "DAGManJobId = %d\nJobBatchName = \"diamond-0.dag+%d\"\n"
                "pegasus_wf_name = \"diamond-0\"\npegasus_wf_xformation = \"%s\"\n",
                run, name, name, run, run, transformation);
}

TEST(pegasus_names_the_transformation) {
    struct work first = pegasus(1, "fit_liver", "fit2:4.0"), later = pegasus(2, "b", "fit2:4.0");
    assert_together(first, later);
    ck_assert(first.run_key != later.run_key && first.task_key && !first.first_exit_counts);
    ck_assert_str_eq(first.step, "fit2:4.0");
    assert_apart(first, pegasus(1, "fit_lung", "fit3:4.0"));
    struct work clustered = pegasus(1, "merge_fit_PID1_ID1", "pegasus::seqexec");
    assert_together(clustered, pegasus(2, "merge_fit_PID1_ID2", "pegasus::seqexec"));
    assert_apart(clustered, pegasus(1, "merge_plot_PID2_ID1", "pegasus::seqexec"));
}

static struct formatted plugin_ad(const char *run, const char *rule, int job) {
    return text_formatted(
        "Cmd = \"/opt/env/bin/python\"\nJobBatchName = \"%s-%d\"\nTotalSubmitProcs = 1\n"
        "Args = \"-m snakemake --snakefile /home/a/rna/Snakefile --target-jobs %s:sample=%c "
        "--allowed-rules %s --cores 1 --attempt 1 --force-use-threads --wait-for-files "
        "/home/a/rna/.snakemake/tmp.%s in/%c.fq --force --mode remote\"\n",
        rule, job, rule, 'a' + job, rule, run, 'a' + job);
}

TEST(snakemakes_plugin_names_the_rule) {
    struct work first = work_of(plugin_ad("k2_x81mq", "pass1", 3).text);
    struct work second = work_of(plugin_ad("k2_x81mq", "pass1", 4).text);
    struct work later = work_of(plugin_ad("0dfe7wzz", "pass1", 5).text);
    assert_together(first, second);
    assert_together(first, later);
    ck_assert(first.run_key && first.run_key == second.run_key && first.run_key != later.run_key);
    ck_assert(first.task_key && first.task_key != second.task_key && !first.first_exit_counts);
    ck_assert_str_eq(first.step, "pass1");
    assert_apart(work_of(plugin_ad("a", "fit1", 1).text), work_of(plugin_ad("a", "fit2", 2).text));
    ck_assert(WORK("%sOnExitRemove = NumJobCompletions > JobMaxRetries || ExitCode =?= 0\n",
                   plugin_ad("a", "fit", 1).text)
                  .first_exit_counts);
}

static struct work profile(const char *script) {
    return WORK("Cmd = \"/bin/bash\"\nArgs = \"/home/a/rna/.snakemake/tmp.%s.sh\"\n", script);
}

TEST(snakemakes_job_scripts_name_the_rule_and_are_never_lowered) {
    static steps SCRIPTS = {
        {"k2_x81mq/snakejob.fit1.3", "k2_x81mq/snakejob.fit1.4", "0dfe7wzz/snakejob.fit1.3"},
        {"k2_x81mq/snakejob.fit2.5"},
        {"k2_x81mq/named.6"},
        {"k2_x81mq/named.7"},
    };
    assert_steps(profile, SCRIPTS, COUNT_OF(SCRIPTS));
    struct work first = profile(SCRIPTS[0][0]), second = profile(SCRIPTS[0][1]);
    ck_assert(first.run_key == second.run_key && first.run_key != profile(SCRIPTS[0][2]).run_key);
    ck_assert(first.first_exit_counts && first.task_key != second.task_key);
    ck_assert_str_eq(first.step, "fit1");
    struct work direct = WORK("Cmd = \"/home/a/rna/.snakemake/tmp.%s.sh\"\n", SCRIPTS[0][0]);
    assert_same_keys(&first, &direct);
}

#define NEXTFLOW_AD "Cmd = \"/home/a/work/%s/.command.run\"\nArguments = \"\"\n"

TEST(a_task_of_nextflow_has_no_siblings_but_by_its_owners_word) {
    struct work task = WORK(NEXTFLOW_AD, "3f/a9c01e77b0d2aa");
    ck_assert(!task.step_key && task.first_exit_counts);
    ck_assert_str_eq(task.step, "nextflow");
    task = WORK(NEXTFLOW_AD "SlotmemGroup = \"RNA:ALIGN\"\n", "3f/a9c01e77b0d2aa");
    assert_together(task, WORK(NEXTFLOW_AD "SlotmemGroup = \"RNA:ALIGN\"\n", "b1/05d7e2c4"));
    ck_assert(task.first_exit_counts);
    ck_assert_str_eq(task.step, "RNA:ALIGN");
}

static struct work makeflow_in(const char *directory, const char *command) {
    return WORK("Cmd = \"%s/condor.sh\"\nArguments = \"%s\"\nTotalSubmitProcs = 1\n", directory,
                command);
}

static struct work makeflow(const char *command) {
    return makeflow_in("/home/a/monday", command);
}

TEST(makeflow_passes_the_rules_command) {
    static steps COMMANDS = {
        {"samtools sort liver.bam > a.bam", "samtools sort -@ 4 lung.bam > b.bam"},
        {"samtools index liver.bam"},
        {"./sim1 7 out.7", "SEED=3 ./sim1 8 out.8"},
        {"./sim2 7 out.7"},
        {"cd part1 && ./fit a.dat", "cd part2 && ./fit b.dat"},
        {"cd part1 && ./plot a.dat"},
        {"zcat a.gz | sort > a.txt"},
        {"zcat a.gz | wc > a.txt"},
    };
    assert_steps(makeflow, COMMANDS, COUNT_OF(COMMANDS));
    struct work first = makeflow("./sim 1"), later = makeflow_in("/home/a/tuesday", "./sim 2");
    assert_together(first, later);
    ck_assert(first.run_key == makeflow("./fit").run_key && first.run_key != later.run_key);
    ck_assert(!first.first_exit_counts);
    ck_assert_str_eq(first.step, "sim");
}

TEST(the_owners_group_overrides_all) {
    const char *group = "SlotmemGroup = \"big ones\"\n";
    struct work plain = WORK("Cmd = \"/a\"\n%s", group);
    assert_together(plain, WORK("%s" NODE_AD, group, "/b", "sort x", "align_1", 4, 4, 4));
    assert_together(plain, WORK("%s%s", plugin_ad("a", "fit", 1).text, group));
    assert_apart(plain, work_of("Cmd = \"/a\"\nSlotmemGroup = \"big ones 2\"\n"));
    assert_together(work_of("Cmd = \"/a\"\n"), work_of("Cmd = \"/a\"\nSlotmemGroup = \"\"\n"));
    ck_assert_str_eq(plain.step, "big_ones");
}

TEST(json_gives_the_keys_that_the_queue_does) {
    struct work queued = work_of("Cmd = \"/bin/bash\"\nArguments = \"-c \\\"a\\b\\\" run \"\n");
    struct job_ad ended = read_ad("{\"ClusterId\": 1, \"ProcId\": 0, \"Cmd\": \"\\/bin\\/bash\", "
                                  "\"Arguments\": \"-c \\\"a\\\\b\\\" run \"}");
    assert_same_keys(&queued, &ended.work);
}

TEST(the_table_keeps_no_text_that_differs_from_job_to_job) {
    struct job_table table = {0};
    store(&table, (struct job_id){1, 0},
          "Cmd = \"/a/fit_1.sh\"\nArgs = \"a 1\"\nArguments = \"b 1\"\nDAGNodeName = \"fit_1\"\n"
          "JobBatchName = \"fit-1\"\n");
    ck_assert_ptr_null(table.texts);
    job_table_clear(&table);
}

TEST(any_text_gives_a_label_that_is_plain) {
    static const char *const PIECES[] = {" ",
                                         "-",
                                         "--",
                                         "=",
                                         ".",
                                         "/",
                                         "+",
                                         "'",
                                         ":",
                                         "\x1b",
                                         "\xff",
                                         "A",
                                         "a",
                                         "7",
                                         "-m",
                                         "step",
                                         "sample",
                                         ".py",
                                         "bin/",
                                         "./",
                                         "snakejob.",
                                         ".snakemake/tmp.",
                                         "--target-jobs ",
                                         "3fa9c01"};
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        char text[3][900] = {""};
        for (size_t i = 0; i < COUNT_OF(text); i++)
            for (uint32_t left = random_below(&seed, round % 20 ? 8 : 300); left--;)
                TEXT_APPEND(text[i], "%s", PIECES[random_below(&seed, COUNT_OF(PIECES))]);
        struct work work = node_with(text[0], text[1], text[2]);
        char label[NAME_SIZE];
        TEXT_LABEL(label, work.step);
        ck_assert_str_eq(work.step, work.step[0] ? label : "");
    }
}
