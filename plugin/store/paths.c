#include "store/paths.h"

#include "base/text.h"
#include "condor/names.h"
#include "store/json.h"

#include <libgen.h>
#include <unistd.h>

static const char *dir_from(const char *variable, const char *usual) {
    const char *dir = getenv(variable);
    return dir && dir[0] ? dir : usual;
}

const char *paths_run_dir(void) {
    return dir_from("SLOTMEM_RUN_DIR", RUN_DIR);
}

const char *paths_state_dir(void) {
    return dir_from("SLOTMEM_STATE_DIR", STATE_DIR);
}

const char *paths_prefix(void) {
    static char program[DIR_SIZE];
    memset(program, 0, sizeof program);
    bool found = readlink("/proc/self/exe", program, sizeof program - 1) > 0;
    const char *prefix = found ? dirname(dirname(program)) : "/usr";
    return text_equal(prefix, "/") ? "" : prefix;
}
