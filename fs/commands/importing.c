/* import: old backups become checkpoints. It surveys them all, says what retention would do, and
 * then takes them in, oldest first. A backup that cannot be read is named and left out. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "fs/cli/meter.h"
#include "fs/cli/request.h"
#include "fs/control/import_stream.h"
#include "fs/import/backups.h"

enum outcome {
    OUTCOME_IMPORTED, /* or in a dry run, it would be */
    OUTCOME_SKIPPED,
    OUTCOME_REFUSED,
    OUTCOMES
};

static const char *const outcome_names[OUTCOMES] = {"imported", "skipped", "refused"};

/* What becomes of one backup. */
struct row {
    struct backup *backup;
    enum outcome outcome;
    json_t *item; /* of the result */
};

struct importing {
    struct progress progress; /* of the survey, by backups */
    size_t surveyed;
    struct invocation *invocation;
    struct site *site;
    struct destination destination;
    struct backups backups;
    ARRAY(struct row) rows;
    json_t *result;
    bool is_dry_run, is_named;
};

static void importing_free(struct importing *importing)
{
    for (size_t i = 0; i < importing->rows.count; i++)
        json_decref(importing->rows.items[i].item);
    ARRAY_FREE(&importing->rows);
    backups_free(&importing->backups);
    destination_free(&importing->destination);
    json_decref(importing->result);
}

/* It takes the request. */
static int ask(struct importing *importing, json_t *request, json_t **answer)
{
    AUTO_JSON json_t *owned = request;
    struct fault *fault = &importing->invocation->fault;
    TRY(owned ? 0 : -ENOMEM);
    TRY(site_open(importing->site, importing->is_dry_run ? SITE_READS : SITE_WRITES, fault));
    return site_call(importing->site, owned, answer, fault);
}

static int refuse(struct row *row, int error, const struct fault *fault)
{
    const char *cause = fault->text[0] ? fault->text : strerror(-error);
    progress_end();
    complain("cannot import %s: %s", row->backup->path, cause);
    row->outcome = OUTCOME_REFUSED;
    return json_put(row->item, "problem", json_text(cause));
}

/* The survey. */

static int refuse_ambiguous(struct importing *importing)
{
    AUTO_TEXTS struct texts paths = {0};
    for (size_t i = 0; i < importing->backups.count; i++)
        if (importing->backups.items[i].dating == NAME_DATE_IS_AMBIGUOUS)
            TRY(texts_add(&paths, importing->backups.items[i].path));
    if (!paths.count)
        return 0;
    for (size_t i = 0; paths.count > 1 && i < paths.count; i++)
        complain("the date of %s is ambiguous", paths.items[i]);
    return fail(&importing->invocation->fault, -EINVAL,
                "nothing was imported: the date is ambiguous in %s; rename %s with the whole year "
                "first, as in 2024-03-01",
                list_candidates(&paths).text, paths.count > 1 ? "them" : "it");
}

static int find_backups(struct importing *importing)
{
    struct invocation *invocation = importing->invocation;
    AUTO_JSON json_t *answer = NULL;
    TRY(ask(importing,
            json_pack("{ss sb}", "op", "import-target", "no_scan", importing->is_dry_run),
            &answer));
    TRY(destination_read(&importing->destination, answer));
    importing->destination.inside = invocation->flags[FLAG_INSIDE];
    for (size_t i = 1; i < invocation->count; i++)
        TRY(backups_find(&importing->backups, invocation->operands[i], &importing->destination,
                         &invocation->fault));
    for (size_t i = 0; i < importing->backups.passed_over.count; i++)
        complain("%s is not a backup that can be imported",
                 importing->backups.passed_over.items[i]);
    return refuse_ambiguous(importing);
}

static bool report_survey(struct progress *progress, const char *phase, uint64_t done,
                          uint64_t total)
{
    (void)phase;
    (void)done;
    const struct importing *importing = (struct importing *)progress;
    total = importing->backups.count > 1 ? importing->backups.count : 0;
    return progress_report(progress_begin(), "reading", importing->surveyed, total) == 0;
}

static void warn_of_contents(const struct importing *importing, const struct backup *backup)
{
    progress_end();
    if (backup->unsafe.count)
        complain("%s: leaving out %s, as special files or links that lead out of the save",
                 backup->path, list_candidates(&backup->unsafe).text);
    if (backup->placement.is_guess)
        complain("%s has none of the files that '%s' has now; is it a backup of that save?",
                 backup->path, importing->destination.save.text);
}

static json_t *describe_backup(const struct backup *backup)
{
    const char *folder = NULL;
    for (size_t i = 0; i < backup->placement.folders.count; i++)
        if (backup->placement.folders.items[i])
            folder = backup->placement.folders.items[i];
    const char *source = backup->facts.is_dated ? "name" : "files";
    uint64_t left_out = backup->outside + backup->unsafe.count;
    bool is_read = backup->facts.time != 0;
    return json_pack("{so so ss? so sI so so so sb sn sb sn}", "path", json_text(backup->path),
                     "time", is_read ? json_time(clock_timespec(backup->facts.time)) : json_null(),
                     "dated_by", is_read ? source : NULL, "folder", json_text_or_null(folder),
                     "bytes", (json_int_t)backup->packed, "areas",
                     is_read ? json_integer((json_int_t)backup->files) : json_null(), "size",
                     is_read ? json_integer((json_int_t)backup->facts.size) : json_null(),
                     "left_out", is_read ? json_integer((json_int_t)left_out) : json_null(),
                     "unfamiliar", backup->placement.is_guess, "checkpoint", "thinned", false,
                     "problem");
}

static int survey_all(struct importing *importing)
{
    AUTO_IDS struct id_set seen = {0};
    for (; importing->surveyed < importing->backups.count; importing->surveyed++) {
        struct backup *backup = &importing->backups.items[importing->surveyed];
        struct fault fault = {""};
        int error =
            backup_survey(backup, &importing->destination, &seen, &importing->progress, &fault);
        if (error == -ECANCELED || error == -ENOMEM || error == -ELIBACC) {
            progress_end();
            return fail(&importing->invocation->fault, error, "nothing was imported: %s",
                        error == -ELIBACC ? fault.text : fault_reason(error));
        }
        if (error)
            backup->facts = (struct backup_facts){0};
        TRY(ARRAY_ADD(&importing->rows, &(struct row){.backup = backup}));
        struct row *row = &importing->rows.items[importing->surveyed];
        row->item = describe_backup(backup);
        TRY(!row->item ? -ENOMEM : error ? refuse(row, error, &fault) : 0);
    }
    progress_end();
    return 0;
}

/* The plan. */

/* Of copies of one backup the first is imported, unless only a later one has a date. */
static bool is_copy(const struct importing *importing, const struct row *row)
{
    const struct backup_facts *own = &row->backup->facts;
    for (size_t i = 0; i < importing->rows.count; i++) {
        const struct row *other = &importing->rows.items[i];
        if (other != row && other->outcome == OUTCOME_IMPORTED &&
            (other < row || (!own->is_dated && other->backup->facts.is_dated)) &&
            backup_is_same(own, &other->backup->facts))
            return true;
    }
    return false;
}

static int take_checkpoint(struct row *row, const json_t *answer)
{
    json_t *checkpoint = json_object_get(answer, "checkpoint");
    TRY(json_put(row->item, "checkpoint", json_incref(checkpoint)));
    return json_put(row->item, "time", json_incref(json_object_get(checkpoint, "time")));
}

static int plan(struct importing *importing, json_t **outlook)
{
    AUTO_JSON json_t *facts = json_array();
    for (size_t i = 0; i < importing->rows.count; i++) {
        struct row *row = &importing->rows.items[i];
        if (row->outcome == OUTCOME_IMPORTED && is_copy(importing, row))
            row->outcome = OUTCOME_SKIPPED;
        if (row->outcome == OUTCOME_IMPORTED)
            TRY(json_array_append_new(facts, backup_facts_to_json(&row->backup->facts)) ? -ENOMEM
                                                                                        : 0);
    }
    TRY(ask(importing,
            json_pack("{ss sO sb}", "op", "import-plan", "backups", facts, "named",
                      importing->is_named),
            outlook));
    for (size_t i = 0, answered = 0; i < importing->rows.count; i++) {
        struct row *row = &importing->rows.items[i];
        if (row->outcome != OUTCOME_IMPORTED)
            continue;
        json_t *answer = json_array_get(json_object_get(*outlook, "backups"), answered++);
        TRY(json_put(row->item, "thinned", json_boolean(truth_of(answer, "thinned"))));
        if (json_is_object(json_object_get(answer, "checkpoint"))) {
            row->outcome = OUTCOME_SKIPPED;
            TRY(take_checkpoint(row, answer));
        } else if (truth_of(answer, "futile")) {
            row->outcome = OUTCOME_SKIPPED;
        } else if (!row->backup->facts.time) {
            TRY(refuse(row, -EAGAIN, &(struct fault){"its checkpoint has just gone; try again"}));
        } else {
            warn_of_contents(importing, row->backup);
        }
    }
    return 0;
}

static int order_by_time(const void *a, const void *b)
{
    const struct row *left = a, *right = b;
    int order = strcmp(text_of(left->item, "time"), text_of(right->item, "time"));
    if (!order)
        order = order_of(left->backup->facts.newest_file, right->backup->facts.newest_file);
    return order ? order : order_of((uintptr_t)left->backup, (uintptr_t)right->backup);
}

/* Of the backups that are imported. */
struct totals {
    uint64_t counts[OUTCOMES];
    uint64_t packed, size, novel_size, thinned;
};

static struct totals add_up(const struct importing *importing)
{
    struct totals totals = {0};
    for (size_t i = 0; i < importing->rows.count; i++) {
        const struct row *row = &importing->rows.items[i];
        totals.counts[row->outcome]++;
        if (row->outcome != OUTCOME_IMPORTED)
            continue;
        totals.packed += row->backup->packed;
        totals.size += row->backup->facts.size;
        totals.novel_size += row->backup->novel_size;
        totals.thinned += truth_of(row->item, "thinned");
    }
    return totals;
}

/* Bytes in the store. */
struct usage_now {
    uint64_t store, save, history;
};

static int measure(struct importing *importing, struct usage_now *usage)
{
    AUTO_JSON json_t *answer = NULL;
    json_t *request = json_pack("{ss sb}", "op", "du", "no_scan", true);
    if (!importing->destination.exists)
        request_set(request, "path", "/");
    TRY(ask(importing, request, &answer));
    const json_t *states = json_object_get(answer, "checkpoints");
    const json_t *live = json_array_get(states, json_array_size(states) - 1);
    usage->store = number_of(answer, "total") - number_of(answer, "reclaimable");
    usage->save = number_of(live, "history");
    usage->history = usage->save - least(usage->save, number_of(live, "stored"));
    return 0;
}

static bool may_pass(const json_t *outlook, const char *limit, uint64_t bytes)
{
    return json_is_integer(json_object_get(outlook, limit)) && bytes > number_of(outlook, limit);
}

static void warn_of_schedule(const struct importing *importing, const struct totals *totals,
                             const json_t *outlook)
{
    const char *save = importing->destination.save.text;
    const char *rule = json_is_integer(json_object_get(outlook, "history_limit"))
                           ? "its limit of 10,000 automatic checkpoints"
                           : "its keep- settings";
    if (totals->thinned)
        complain("retention would drop %" PRIu64 " of the %s again: '%s' is thinned by %s; --named "
                 "keeps them all",
                 totals->thinned, counted(totals->counts[OUTCOME_IMPORTED], "backup").text, save,
                 rule);
    if (number_of(outlook, "displaced"))
        complain("retention would drop %s that '%s' has now, by %s; with --named they stay",
                 counted(number_of(outlook, "displaced"), "checkpoint").text, save, rule);
}

/* What the backups will share is not known before they are stored, so a size is only a bound. */
static int foretell_retention(struct importing *importing, const json_t *outlook,
                              const struct usage_now *usage)
{
    struct totals totals = add_up(importing);
    uint64_t most = totals.novel_size, surplus = number_of(outlook, "surplus");
    const char *limit = NULL;
    if (may_pass(outlook, "save_cap", usage->save + most))
        limit = "save_cap";
    else if (may_pass(outlook, "store_cap", usage->store + most))
        limit = "store_cap";
    bool is_cap = limit != NULL;
    if (!limit && surplus && may_pass(outlook, "history_limit", usage->history + most))
        limit = "history_limit";
    warn_of_schedule(importing, &totals, outlook);
    if (is_cap)
        complain("retention may drop automatic checkpoints: the backups add up to %s, which would "
                 "pass the max-size of %s; raise that first",
                 human_size(most).text, human_size(number_of(outlook, limit)).text);
    else if (limit)
        complain("retention may drop up to %s: the backups add up to %s, which would take the "
                 "history past its default limit of %s; --named keeps the imports",
                 counted(surplus, "checkpoint").text, human_size(most).text,
                 human_size(number_of(outlook, limit)).text);
    TRY(json_put(importing->result, "would_thin",
                 json_integer((json_int_t)(totals.thinned + number_of(outlook, "displaced")))));
    return json_put(importing->result, "may_pass",
                    !limit ? json_null() : json_string(is_cap ? "max-size" : "default"));
}

/* The import. */

/* That is how a user keeps what an earlier import left automatic. */
static int pin_skipped(struct importing *importing, struct row *row)
{
    const json_t *checkpoint = json_object_get(row->item, "checkpoint");
    AUTO_JSON json_t *answer = NULL;
    if (!importing->is_named || !json_is_object(checkpoint) ||
        strcmp(text_of(checkpoint, "kind"), "named") == 0)
        return 0;
    json_int_t id = strtoll(text_of(checkpoint, "id"), NULL, 10);
    TRY(ask(importing, json_pack("{ss s{sI} sb}", "op", "pin", "at", "id", id, "no_scan", true),
            &answer));
    return json_put((json_t *)checkpoint, "kind", json_string("named"));
}

static int import_one(struct importing *importing, struct row *row, uint64_t done, uint64_t total)
{
    const struct backup *backup = row->backup;
    struct fault fault = {""};
    bool is_unreadable;
    AUTO_JSON json_t *answer = NULL;
    AUTO_JSON json_t *request =
        json_pack("{ss so sb so sI sI}", "op", "import", "backup",
                  backup_facts_to_json(&backup->facts), "named", importing->is_named, "name",
                  json_text_or_null(importing->is_named ? backup->name.text : NULL), "done",
                  (json_int_t)done, "total", (json_int_t)total);
    TRY(request ? 0 : -ENOMEM);
    int error = backup_send(backup, &importing->destination, importing->site, request, &answer,
                            &is_unreadable, &fault);
    if (is_unreadable)
        return refuse(row, error, &fault);
    importing->invocation->fault = fault;
    importing->destination.exists |= !error;
    return error ? error : take_checkpoint(row, answer);
}

static int import_all(struct importing *importing)
{
    struct totals totals = add_up(importing);
    uint64_t done = 0, imported = 0;
    for (size_t i = 0; i < importing->rows.count; i++) {
        struct row *row = &importing->rows.items[i];
        if (row->outcome == OUTCOME_SKIPPED)
            TRY(pin_skipped(importing, row));
        if (row->outcome != OUTCOME_IMPORTED)
            continue;
        int error = import_one(importing, row, done, totals.size);
        if (error) {
            struct fault cause = importing->invocation->fault;
            return fail(&importing->invocation->fault, error,
                        "stopped at %.300s, after %" PRIu64
                        " of %s (%.500s); the same command goes "
                        "on from there",
                        row->backup->path, imported,
                        counted(totals.counts[OUTCOME_IMPORTED], "backup").text,
                        cause.text[0] && error != -ECANCELED ? cause.text : fault_reason(error));
        }
        done += row->backup->facts.size;
        imported += row->outcome == OUTCOME_IMPORTED;
    }
    return 0;
}

/* The report. */

static void print_rows(const struct importing *importing)
{
    struct text_table table = {.layout = "lllrrl"};
    table_head(&table, "BACKUP\tDATE\tFOLDER\tFILES\tSIZE\tCHECKPOINT");
    for (size_t i = 0; i < importing->rows.count; i++) {
        const struct row *row = &importing->rows.items[i];
        const json_t *item = row->item;
        const char *name = text_of(json_object_get(item, "checkpoint"), "name");
        bool is_by_files = strcmp(text_of(item, "dated_by"), "files") == 0;
        if (row->outcome == OUTCOME_REFUSED)
            continue;
        table_cell(&table, PLAIN, "%s", row->backup->path);
        table_cell(&table, PLAIN, "%s%s",
                   text_of(item, "time")[0] ? human_time(text_of(item, "time")).text : "",
                   is_by_files ? " (by its files)" : "");
        table_cell(&table, PLAIN, "%s", text_of(item, "folder"));
        table_number(&table, item, "areas");
        table_size(&table, item, "size");
        if (row->outcome == OUTCOME_SKIPPED && truth_of(item, "thinned"))
            table_cell(&table, FAINT, "skipped: it was thinned; --named keeps it");
        else if (row->outcome == OUTCOME_SKIPPED)
            table_cell(&table, FAINT, "skipped: %s%s", name[0] ? "it is " : "a copy of another",
                       name);
        else
            table_cell(&table, CYAN, "%s%s", name[0] ? name : "new",
                       truth_of(item, "thinned") ? ", to be thinned" : "");
    }
    table_print(&table);
}

static void print_result(const struct importing *importing, const struct totals *totals)
{
    const char *save = importing->destination.save.text;
    struct words count = counted(totals->counts[OUTCOME_IMPORTED], "backup");
    if (totals->counts[OUTCOME_REFUSED] < importing->rows.count)
        print_rows(importing);
    say("%s %s into %s; %" PRIu64 " skipped, %" PRIu64 " refused",
        importing->is_dry_run ? "would import" : "imported", count.text, save,
        totals->counts[OUTCOME_SKIPPED], totals->counts[OUTCOME_REFUSED]);
    if (!totals->counts[OUTCOME_IMPORTED])
        return;
    if (importing->is_dry_run)
        say("they take %s, and would add at most %s to the store", human_size(totals->packed).text,
            human_size(totals->novel_size).text);
    else
        say("they took %s, and take %s in the store now, before it is shrunk",
            human_size(totals->packed).text,
            human_size(number_of(importing->result, "stored")).text);
    if (truth_of(importing->result, "created"))
        say("the save '%s' %s no live files until 'tractfs back' or 'tractfs load'", save,
            importing->is_dry_run ? "would be new, with" : "is new, and has");
}

static int report(struct importing *importing, bool existed, json_t *stored)
{
    struct totals totals = add_up(importing);
    AUTO_JSON json_t *more =
        json_pack("{so sb sI so s[]}", "save", json_text(importing->destination.save.text),
                  "created", !existed && totals.counts[OUTCOME_IMPORTED], "bytes",
                  (json_int_t)totals.packed, "stored", stored, "backups");
    TRY(more && json_object_update(importing->result, more) == 0 ? 0 : -ENOMEM);
    for (enum outcome outcome = 0; outcome < OUTCOMES; outcome++)
        TRY(json_put(importing->result, outcome_names[outcome],
                     json_integer((json_int_t)totals.counts[outcome])));
    for (size_t i = 0; i < importing->rows.count; i++) {
        const struct row *row = &importing->rows.items[i];
        TRY(json_put(row->item, "outcome", json_string(outcome_names[row->outcome])));
        TRY(json_array_append(json_object_get(more, "backups"), row->item) ? -ENOMEM : 0);
    }
    if (!printed_as_json(importing->invocation, importing->result))
        print_result(importing, &totals);
    return totals.counts[OUTCOME_REFUSED] ? EXIT_FAILURE : EXIT_SUCCESS;
}

int command_import(struct invocation *invocation)
{
    SITE(site);
    AUTO(importing_free)
    struct importing importing = {.progress = {report_survey},
                                  .invocation = invocation,
                                  .site = &site,
                                  .is_dry_run = invocation->flags[FLAG_DRY_RUN],
                                  .is_named = invocation->flags[FLAG_NAMED]};
    AUTO_JSON json_t *outlook = NULL;
    struct usage_now before = {0}, after = {0};
    importing.result = json_pack("{sb sI sn}", "dry_run", importing.is_dry_run, "would_thin",
                                 (json_int_t)0, "may_pass");
    TRY(site_find(&site, invocation->operands[0], &invocation->fault));
    TRY(find_backups(&importing));
    /* The survey can take long, and meanwhile a game or another command may want the store. */
    if (site.store)
        TRY(site_close(&site, &invocation->fault));
    TRY(survey_all(&importing));
    TRY(plan(&importing, &outlook));
    ARRAY_SORT(&importing.rows, order_by_time);

    bool existed = importing.destination.exists;
    bool has_news = add_up(&importing).counts[OUTCOME_IMPORTED];
    if (has_news) {
        TRY(measure(&importing, &before));
        TRY(foretell_retention(&importing, outlook, &before));
    }
    if (!importing.is_dry_run)
        TRY(import_all(&importing));
    if (!importing.is_dry_run && has_news)
        TRY(measure(&importing, &after));
    TRY(site_close(&site, &invocation->fault));
    uint64_t stored = after.save - least(after.save, before.save);
    return report(&importing, existed,
                  importing.is_dry_run ? json_null() : json_integer((json_int_t)stored));
}
