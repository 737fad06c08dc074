#include "schedd/job_log.h"

/* This ends the list, and with it the string. */
static const char OURS[] = "RequestMemory,SlotmemFirstRequest,SlotmemLearned,SlotmemFellShort\"";

void job_log_print_edit(FILE *out, const struct job_table *table, const struct queued *job,
                        bool tells) {
    const char *list = job_table_text(table, job, JobAdInformationAttrs) ?: "\"\"";
    /* A list that is not a plain string stays as its owner wrote it. */
    int own = (int)strcspn(list + 1, "\"\\");
    if (list[0] != '"' || !text_equal(list + 1 + own, "\""))
        return;
    int before = own + 1 - (int)strlen(OURS);
    bool told = before >= 0 && text_equal(list + 1 + before, OURS);
    if (tells && !told)
        fprintf(out, "JobAdInformationAttrs=\"%.*s%s%s\n", own, list + 1, own ? "," : "", OURS);
    else if (!tells && told && before)
        fprintf(out, "JobAdInformationAttrs=\"%.*s\"\n", before - 1, list + 1);
    else if (!tells && told)
        fputs("JobAdInformationAttrs=undefined\n", out);
}
