#include "condor/expression.h"

#include <stdio.h>

enum { MAX_DEPTH = 32 };

/* Moves past one character, or past a whole string or bracket. */
static const char *step(const char *at, const char *end) {
    char quote = '\0';
    size_t depth = 0;
    do {
        if (quote && at[0] == '\\' && at + 1 < end && at[1] == quote)
            at++;
        else if (quote)
            quote = (char)(*at == quote ? '\0' : quote);
        else if (*at == '"' || *at == '\'')
            quote = *at;
        else if (strchr("([{", *at))
            depth++;
        else if (strchr(")]}", *at) && depth)
            depth--;
    } while (++at < end && (quote || depth));
    return at;
}

struct term expression_before_not(const char *expression, const char *name) {
    if (expression[0] != '(')
        return (struct term){0};
    const char *after = step(expression, expression + strlen(expression));
    int before_name = 0;
    /* The schedd may have changed the blanks. */
    sscanf(after, " && ! %n", &before_name);
    return before_name && text_equal(after + before_name, name)
               ? (struct term){expression + 1, (int)(after - expression - 2)}
               : (struct term){0};
}

/* The first && outside all brackets, or NULL if there is none or a weaker operator joins them. */
static const char *first_and(const char *at, const char *end) {
    const char *found = NULL;
    for (const char *start = at; at < end; at = step(at, end)) {
        if (text_after(at, "||") || (*at == '?' && !(at > start && at[-1] == '=' && at[1] == '=')))
            return NULL;
        if (!found && at + 1 < end && text_after(at, "&&"))
            found = at;
    }
    return found;
}

static struct term unwrapped(struct term term) {
    const char *at = term.text, *end = at + term.length;
    for (int depth = 0; depth < MAX_DEPTH; depth++, at++, end--) {
        while (at < end && *at == ' ')
            at++;
        while (at < end && end[-1] == ' ')
            end--;
        if (end - at < 2 || *at != '(' || end[-1] != ')' || step(at, end) != end)
            break;
    }
    return (struct term){at, (int)(end - at)};
}

size_t expression_terms(const char *expression, struct term *out, size_t most) {
    size_t count = 1;
    out[0] = (struct term){expression, (int)strlen(expression)};
    for (size_t i = 0; i < count;) {
        struct term whole = out[i] = unwrapped(out[i]);
        const char *end = whole.text + whole.length;
        const char *joint = count < most ? first_and(whole.text, end) : NULL;
        if (!joint) {
            i++;
            continue;
        }
        out[i].length = (int)(joint - whole.text);
        out[count++] = (struct term){joint + 2, (int)(end - joint - 2)};
    }
    return count;
}
