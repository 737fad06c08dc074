#include "condor/startd.h"

#include "base/child.h"
#include "base/file.h"
#include "base/text.h"
#include "linux/proc.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { TIMEOUT_SECONDS = 10, OUTPUT_LIMIT = 4 << 20, ADDRESS_FILE_LIMIT = 16384, MAX_WORDS = 24 };

static bool take_dir(struct condor_tools *tools, const char *prefix, const char *suffix) {
    char tool[PATH_MAX];
    TEXT_FORMAT(tool, "%s%s/condor_status", prefix, suffix);
    return access(tool, X_OK) == 0 && TEXT_FORMAT(tools->dir, "%s%s", prefix, suffix);
}

struct condor_tools condor_find_tools(const char *root, int startd) {
    struct condor_tools tools = {0};
    char program[DIR_SIZE] = "";
    if (startd >= 0) {
        proc_read_variable(startd, "CONDOR_CONFIG", tools.config_file, sizeof tools.config_file);
        proc_read_link(startd, "exe", program, sizeof program);
    }
    char *sbin = strstr(program, "/sbin/condor_startd");
    if (sbin)
        *sbin = '\0';
    if (!(sbin && take_dir(&tools, program, "/bin")) && !take_dir(&tools, root, "/usr/bin") &&
        !take_dir(&tools, root, "/usr/local/bin"))
        tools.dir[0] = '\0';
    return tools;
}

/* words[0] is the tool's name. Returns its output, for the caller to free, or NULL. */
static char *run_tool(const struct condor_tools *tools, const char **words,
                      char problem[PROBLEM_SIZE]) {
    const char *name = words[0];
    if (!tools->dir[0]) {
        text_format(problem, PROBLEM_SIZE, "HTCondor's tools are not in /usr/bin or beside it");
        return NULL;
    }
    char path[PATH_MAX];
    char config[PATH_MAX];
    TEXT_FORMAT(path, "%s/%s", tools->dir, name);
    TEXT_FORMAT(config, "CONDOR_CONFIG=%s", tools->config_file);
    const char *environment[] = {"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL=C",
                                 tools->config_file[0] ? config : NULL, NULL};
    words[0] = path;
    struct child_result result = child_run(&(struct child_request){
        (char *const *)words, (char *const *)environment, TIMEOUT_SECONDS, OUTPUT_LIMIT});
    words[0] = name;
    if (child_succeeded(&result) && result.output && !result.truncated)
        return result.output;
    char end[64];
    char said[120];
    child_describe(&result, TIMEOUT_SECONDS, end, sizeof end);
    text_line(said, sizeof said, result.output ? result.output : "no output");
    text_format(problem, PROBLEM_SIZE, "%s: %s: %s", name, end,
                result.truncated ? "over 4 MiB of output" : said);
    free(result.output);
    return NULL;
}

bool condor_read_config(const struct condor_tools *tools, struct condor_config *out,
                        char problem[PROBLEM_SIZE]) {
    const char *words[] = {"condor_config_val",   "-dump",          "-expand", "EXECUTE",
                           "STARTD_ADDRESS_FILE", "STARTD_HISTORY", NULL};
    AUTO_FREE char *text = run_tool(tools, words, problem);
    if (!text)
        return false;
    if (ads_parse_config(text, out) == 0 && out->execute.count)
        return true;
    text_format(problem, PROBLEM_SIZE, "condor_config_val names no EXECUTE directory");
    return false;
}

static bool query(const struct condor_tools *tools, const char *address, bool with_jobs,
                  slot_ads *out, char problem[PROBLEM_SIZE]) {
    const char *words[MAX_WORDS] = {"condor_status", "-direct", address};
    size_t count = 3;
    if (with_jobs)
        words[count++] = "-snapshot";
    words[count++] = "-af:tV";
    for (const char *const *column = ADS_COLUMNS; *column; column++)
        words[count++] = *column;
    AUTO_FREE char *text = run_tool(tools, words, problem);
    if (!text)
        return false;
    out->count = 0;
    if (ads_parse(text, out) == 0 && out->count)
        return true;
    text_format(problem, PROBLEM_SIZE, "condor_status printed no slot");
    return false;
}

bool startd_read_slots(const struct condor_tools *tools, const char *address_file, slot_ads *out,
                       char problem[PROBLEM_SIZE]) {
    AUTO_FREE char *text = NULL;
    ssize_t length = file_load(AT_FDCWD, address_file, ADDRESS_FILE_LIMIT, &text);
    char *rest = text;
    const char *address = length > 0 ? text_split(&rest, '\n') : NULL;
    if (!address || address[0] != '<' || address[strlen(address) - 1] != '>') {
        text_format(problem, PROBLEM_SIZE, "%s: %s", address_file,
                    length < 0 ? file_problem(length) : "not an address");
        return false;
    }
    /* Without the jobs' ads, one that is outsized costs the requests and not every slot's size. */
    return query(tools, address, true, out, problem) || query(tools, address, false, out, problem);
}
