/* collectd's part of `slotmem setup`: a file for each policy, and the filter for rrdtool. */
#include "setup/setup.h"

#include <ctype.h>
#include <fnmatch.h>
#include <glob.h>

/* The plugins whose writer has the plugin's own name; those whose writers are named PLUGIN/NODE;
 * and all others that may write. */
#define PLAIN_WRITERS "@(network|csv|write_prometheus|write_influxdb_udp|write_log)"
#define NODE_WRITERS "write_@(graphite|http|riemann|sensu|redis|mongodb)"
#define OTHER_WRITERS "@(write_*|amqp*|grpc|java|lua|mqtt|perl|postgresql|python|rrdcached)"

#define OWN_NAMES "slotmem-@(strict|elastic|self-healing|watch-only|rrdtool).conf"

/* One line of a config: `<Plugin "csv">` has the key "<plugin" and the name "csv". */
struct line {
    char key[32], name[256];
};

static struct {
    json_t *defined; /* For "<alert NAME", "<action NAME" and "reserve ": the file that has it. */
    char writers[1024];        /* A line for each but rrdtool. */
    char obstacle[DIR_SIZE];   /* Why the writers cannot all be named, or "". */
    VEC(struct line) includes; /* Each name is a pattern for files of collectd's directory. */
    bool rrdtool;
} site;

/* This gathers slotmem's blocks from every file. `collectd -T` on the site's whole config would
 * take the sockets of the collectd that runs, and send values twice. */
static FILE *trial;
static char *trial_text;
static size_t trial_length;

static bool has_el_layout(void) {
    bool bare = !setup_exists("/etc/collectd");
    return setup_exists("/etc/collectd.d") || (bare && access("/etc/collectd.d", F_OK) == 0);
}

const char *setup_collectd_dir(void) {
    return has_el_layout() ? "/etc/collectd.d" : "/etc/collectd/collectd.conf.d";
}

const char *setup_collectd_file(void) {
    return has_el_layout() ? "/etc/collectd.conf" : "/etc/collectd/collectd.conf";
}

static struct line parse_line(const char *text) {
    struct line line = {0};
    if (sscanf(text, " %31[</A-Za-z_] \"%255[^\"]", line.key, line.name) < 2)
        sscanf(text, " %31[</A-Za-z_]%*[ \t\"]%255[^\" \t\r>]", line.key, line.name);
    for (char *at = line.key; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return line;
}

static bool is(const struct line *line, const char *keys, const char *names) {
    return !fnmatch(keys, line->key, FNM_EXTMATCH) &&
           !fnmatch(names, line->name, FNM_EXTMATCH | FNM_CASEFOLD);
}

/* The line's key in site.defined, or "" if it may be given many times. */
static struct formatted definition(const struct line *line) {
    struct formatted out = {""};
    if (is(line, "@(<alert|<action|reserve)", "*"))
        TEXT_FORMAT(out.text, "%s %s", line->key, line->key[0] == '<' ? line->name : "");
    for (char *at = out.text; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return out;
}

static void note_writer(const struct line *line, const char *plugin) {
    bool loads = is(line, "?(<)loadplugin", "*");
    if (is(line, "?(<)loadplugin", "rrdtool"))
        site.rrdtool = true;
    else if (loads && is(line, "*", PLAIN_WRITERS) &&
             !strstr(site.writers, FORMAT("\"%s\"", line->name)))
        TEXT_APPEND(site.writers, "      Plugin \"%s\"\n", line->name);
    else if (is(line, "<node", "*") && !fnmatch(NODE_WRITERS, plugin, FNM_EXTMATCH))
        TEXT_APPEND(site.writers, "      Plugin \"%s/%s\"\n", plugin, line->name);
    else if ((loads && is(line, "*", OTHER_WRITERS) && !is(line, "*", PLAIN_WRITERS) &&
              !is(line, "*", NODE_WRITERS)) ||
             is(line, "@(postcachechain|<carbon|<url|?(<)include)", "*") ||
             is(line, "<chain", "PostCache") || is(line, "autoloadplugin", "@(true|yes|on)"))
        TEXT_FORMAT(site.obstacle, "%s %s", line->key + (line->key[0] == '<'), line->name);
}

/* Returns whether the line includes files of collectd's directory, or is the filter for those. */
static bool note_include(struct line line, const struct line *block) {
    const char *dir = setup_collectd_dir();
    struct formatted whole_dir = text_formatted("%s?(/)", dir);
    if (is(&line, "filter", "*") && is(block, "<include", whole_dir.text) && site.includes.count) {
        TEXT_FORMAT(site.includes.at[site.includes.count - 1].name, "%s/%s", dir, line.name);
        return true;
    }
    if (!is(&line, "?(<)include", FORMAT("%s?(/*)", dir)))
        return false;
    if (is(&line, "*", whole_dir.text))
        TEXT_FORMAT(line.name, "%s/*", dir);
    return VEC_ADD(&site.includes, line) || setup_fail("out of memory");
}

static bool is_included(const char *path) {
    return VEC_FIND(each, &site.includes, !fnmatch(each->name, path, FNM_PATHNAME));
}

static void want_file(const char *name, const char *text) {
    struct formatted path = text_formatted("%s/slotmem-%s.conf", setup_collectd_dir(), name);
    if (!is_included(path.text))
        setup_fail("collectd would not read the policies. Add to %s: Include \"%s/slotmem*.conf\"",
                   setup_collectd_file(), setup_collectd_dir());
    setup_want(path.text, text);
}

static void read_site_file(const char *path, char *text) {
    struct line plugin = {0};
    int depth = 0; /* The threshold plugin has blocks of the same name inside its own. */
    for (char *rest = text, *raw; text && (raw = text_split(&rest, '\n'));) {
        struct line line = parse_line(raw);
        if (!depth)
            plugin = line;
        if (line.key[0] == '<')
            depth += line.key[1] == '/' ? -1 : 1;
        bool ours = is(&plugin, "<plugin", "?(notify_)slotmem");
        if (ours || is(&line, "plugindir", "*"))
            fprintf(trial, "%s\n", raw);
        if (ours && definition(&line).text[0])
            json_object_set_new(site.defined, definition(&line).text, json_string(path));
        if (!note_include(line, &plugin))
            note_writer(&line, plugin.name);
    }
}

/* A policy that was copied by hand goes on as it was, unless this run names it. */
static bool take_over(const char *text) {
    for (size_t i = 0; i < NODE_POLICIES; i++) {
        if (!setup_is_copy(text, FORMAT("collectd/%s.conf", POLICY_NAMES[i])))
            continue;
        bool live = i != WATCH_ONLY;
        for (const char *at = text; *at; at += strcspn(at, "\n"), at += *at != '\0') {
            struct line line = parse_line(FORMAT("%.*s", (int)strcspn(at, "\n"), at));
            live &= !is(&line, "dryrun", "!(false|no|off)");
        }
        if (!setup.policy[i])
            setup.policy[i] = live ? POLICY_LIVE : POLICY_DRY_RUN;
        return true;
    }
    return setup_is_copy(text, "collectd/slotmem.conf");
}

static void read_site(void) {
    AUTO_FREE char *main_text = setup_read(setup_collectd_file());
    read_site_file(setup_collectd_file(), main_text);
    if (!main_text && !setup.root[0])
        setup_note("There is no %s. collectd's config must have: Include \"%s\"\n",
                   setup_collectd_file(), setup_collectd_dir());
    if (!main_text)
        note_include(parse_line(FORMAT("Include \"%s/*.conf\"", setup_collectd_dir())),
                     &(struct line){0});
    glob_t found = {0};
    glob(FORMAT("%s%s/*", setup.root, setup_collectd_dir()), 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i] + strlen(setup.root);
        /* A site's copy of one of setup's files may still have the header, but has another name. */
        bool ours = setup_is_ours(path) && !fnmatch(OWN_NAMES, basename(path), FNM_EXTMATCH);
        AUTO_FREE char *text = is_included(path) && !ours ? setup_read(path) : NULL;
        if (text && take_over(text))
            setup_set_aside(path);
        else
            read_site_file(path, text);
    }
    globfree(&found);
}

/* collectd refuses a name that is defined twice, so what is defined already is left out. That is
 * also how a site changes a policy's alert, action or Reserve. */
static void print_policy(FILE *out, size_t policy, char *text) {
    bool in_header = true;
    bool skipping = false;
    for (char *rest = text, *raw; (raw = strsep(&rest, "\n")) && (rest || *raw);) {
        struct line line = parse_line(raw);
        struct formatted key = definition(&line);
        json_t *owner = json_object_get(site.defined, key.text);
        in_header &= raw[0] == '#';
        if (is(&line, "<action", "*"))
            json_object_set_new(json_object_get(setup.after, "actions"), line.name,
                                json_string(POLICY_NAMES[policy]));
        if (owner)
            fprintf(out, "  # Defined elsewhere:%s\n", raw + 1);
        else if (key.text[0])
            json_object_set_new(site.defined, key.text, json_true());
        if (json_is_string(owner))
            setup_note("%s keeps the site's own %s, from %s.\n", POLICY_NAMES[policy],
                       raw[strspn(raw, " ")] == '<' ? raw + strspn(raw, " ") : "Reserve",
                       json_string_value(owner));
        skipping |= owner && line.key[0] == '<';
        if (is(&line, "dryrun", "*"))
            fprintf(out, "  DryRun %s\n", setup.policy[policy] == POLICY_LIVE ? "false" : "true");
        else if (!in_header && !skipping && !owner)
            fprintf(out, "%s\n", raw);
        skipping &= !is(&line, "</@(alert|action)", "*");
    }
}

/* With none of its actions left, the block's DryRun would be taken as meant for every action. */
static void drop_idle_dry_run(char *text) {
    char *dry_run = strstr(text, "\n  DryRun ");
    if (dry_run && !strstr(text, "\n  <Action "))
        dry_run[1] = '#';
}

static void plan_policy(size_t policy) {
    AUTO_FREE char *shipped = setup_read_shipped(FORMAT("collectd/%s.conf", POLICY_NAMES[policy]));
    AUTO_FREE char *text = NULL;
    size_t length;
    FILE *out = shipped ? open_memstream(&text, &length) : NULL;
    if (!out)
        return (void)setup_fail("out of memory");
    fputs(SETUP_HEADER "# To change an alert, an action or Reserve, define it in a file of your "
                       "own, and run setup again.\n",
          out);
    print_policy(out, policy, shipped);
    fclose(out);
    drop_idle_dry_run(text);
    fputs(text, trial);
    want_file(POLICY_NAMES[policy], text);
}

/* collectd cannot leave one writer out, so the rule names all the others. */
static void plan_filter(void) {
    if (site.obstacle[0]) {
        setup_note("rrdtool still gets each slot's series, since collectd's config has `%s`: see "
                   "\"File writers\" in install.md.\n",
                   site.obstacle);
        return;
    }
    struct formatted text = text_formatted(
        SETUP_HEADER
        "# rrdtool keeps a file for ever for each series, so it gets none of a slot's.\n"
        "# Run `slotmem setup` again after adding a writer, or that gets none either.\n"
        "LoadPlugin match_regex\n<Chain \"PostCache\">\n  <Rule \"slotmem\">\n"
        "    <Match \"regex\">\n      Plugin \"^slotmem$\"\n"
        "      Type \"^(slot|process)_\"\n    </Match>\n%s    Target \"stop\"\n"
        "  </Rule>\n  Target \"write\"\n</Chain>\n",
        site.writers[0] ? FORMAT("    <Target \"write\">\n%s    </Target>\n", site.writers) : "");
    want_file("rrdtool", text.text);
}

void setup_plan_collectd(void) {
    site.defined = json_object();
    trial = open_memstream(&trial_text, &trial_length);
    if (!trial || !site.defined)
        return (void)setup_fail("out of memory");
    /* A plugin's blocks are read once all files are, wherever its LoadPlugin stands. */
    fputs("BaseDir \"/run\"\nFQDNLookup false\nAutoLoadPlugin true\nLoadPlugin threshold\n", trial);
    read_site();
    for (size_t policy = 0; policy < NODE_POLICIES; policy++)
        if (setup.policy[policy])
            plan_policy(policy);
    if (site.rrdtool)
        plan_filter();
    fclose(trial);
}

bool setup_check_collectd(void) {
    char path[] = "/tmp/slotmem-setup.XXXXXX";
    AUTO_CLOSE int file = mkstemp(path);
    int error = file < 0 ? -errno : file_write_all(file, trial_text, trial_length);
    AUTO_FREE char *said = error ? NULL : SETUP_RUN("collectd", "-T", "-C", path);
    unlink(path);
    return error ? setup_fail("cannot write %s: %s", path, strerror(-error)) : said != NULL;
}
