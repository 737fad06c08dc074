/* Parsers that run a tool themselves. The linker sends child_stream() here, and the input stands
 * for the tool's output. */
#include "base/child.h"
#include "condor/slot_cut.h"
#include "condor/startd.h"
#include "fuzz.h"

#include <math.h>
#include <string.h>

struct child_result __real_child_stream(const struct child_request *request, child_reader *reader,
                                        void *context);
struct child_result __wrap_child_stream(const struct child_request *request, child_reader *reader,
                                        void *context);

static const char *output;

struct child_result __wrap_child_stream(const struct child_request *request, child_reader *reader,
                                        void *context) {
    if (!output)
        return __real_child_stream(request, reader, context);
    return (struct child_result){CHILD_EXITED, .output = strdup(output), .length = strlen(output)};
}

TARGET(setting) {
    struct condor condor = {.as_caller = true};
    struct setting setting;
    output = text;
    bool answered = startd_read_setting(&condor, "START", &setting);
    output = NULL;
    REQUIRE(!strpbrk(setting.value, "\n\033") && !strpbrk(setting.source, "\n\033"));
    return answered && setting.defined;
}

TARGET(rounding) {
    struct condor condor = {.as_caller = true};
    struct slot_cut rounding;
    output = text;
    bool answered = slot_cut_ask(&condor, 1, 1 << 20, 1, &rounding);
    output = NULL;
    REQUIRE(!(rounding.bytes < 0) && !isinf(rounding.bytes));
    return answered;
}
