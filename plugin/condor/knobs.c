#include "condor/knobs.h"

static const struct knob *find(const struct knobs *knobs, const char *name) {
    for (size_t i = 0; i < knobs->count; i++)
        if (strcasecmp(knobs->at[i].name, name) == 0)
            return &knobs->at[i];
    return NULL;
}

void knobs_parse_drop_in(char *text, struct knobs *out) {
    out->count = 0;
    for (char *line; out->count < MAX_KNOBS && (line = text_split(&text, '\n'));) {
        char *name = line + strspn(line, " ");
        size_t length = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_");
        if (!length || !text_after(name + length, " = "))
            continue;
        name[length] = '\0';
        if (!strstr(name, "SLOTMEM") && !find(out, name))
            out->at[out->count++] = (struct knob){name, name != line};
    }
}

const struct knob *knobs_find_for_slot_type(const struct knobs *knobs, const char *name) {
    static const char PREFIX[] = "SLOT_TYPE_";
    if (strncasecmp(name, PREFIX, strlen(PREFIX)) != 0)
        return NULL;
    const char *type = name + strlen(PREFIX);
    const char *plain = text_after(type + strspn(type, "0123456789"), "_");
    return plain ? find(knobs, plain) : NULL;
}
