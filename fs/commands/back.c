/* back and undo. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "fs/cli/request.h"
#include "fs/commands/boxes.h"
#include "fs/text/amounts.h"

#define STEPS_MAX 1000000
#define CHANGES_PRINTED 20

static void print_outcome(const char *verb, const char *direction, json_t *result)
{
    AUTO_FREE char *scope = describe_scope(result);
    uint64_t changed = number_of(result, "changed");
    say("%s %s %s %s, %s (%s): %s changed", verb, scope, direction,
        human_time(text_of(result, "time")).text, human_age(text_of(result, "time")).text,
        text_of(result, "checkpoint"), counted(changed, "file").text);
    json_t *changes = json_object_get(result, "changes");
    while (json_array_size(changes) > CHANGES_PRINTED)
        json_array_remove(changes, json_array_size(changes) - 1);
    print_changes(changes);
    if (changed > json_array_size(changes))
        say("and %" PRIu64 " more", changed - json_array_size(changes));
}

static const char *time_of_state(const json_t *states, size_t index)
{
    return text_of(json_object_get(json_array_get(states, index), "checkpoint"), "time");
}

/* The states are newest first. Gives the index after the last of the session. */
static size_t session_end(const json_t *states, size_t first)
{
    size_t end = first + 1;
    for (; end < json_array_size(states); end++) {
        int64_t newer = (int64_t)number_of(json_array_get(states, end - 1), "seconds");
        int64_t older = (int64_t)number_of(json_array_get(states, end), "seconds");
        if (!are_of_one_session(newer * SECOND, older * SECOND))
            break;
    }
    return end;
}

static void print_session(const json_t *states, size_t first, size_t end)
{
    say("Play session from %s to %s", human_time(time_of_state(states, end - 1)).text,
        human_time(time_of_state(states, first)).text);
    struct text_table table = {.layout = "rllll"};
    for (size_t i = first; i < end; i++) {
        const json_t *state = json_array_get(states, i);
        const json_t *checkpoint = json_object_get(state, "checkpoint");
        bool is_named = strcmp(text_of(checkpoint, "kind"), "named") == 0;
        table_cell(&table, CYAN, "%4zu", i + 1);
        table_time(&table, checkpoint, "time");
        table_cell(&table, GREEN, "%s", is_named ? text_of(checkpoint, "name") : "");
        table_changed_files(&table, state, false);
    }
    table_print(&table);
}

/* Gives the number of a state, or 0 to stay. */
static size_t ask_which(size_t count)
{
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    for (;;) {
        printf("Go back to which? (1 to %zu, or Enter to stay) ", count);
        fflush(stdout);
        if (getline(&line, &capacity, stdin) < 0 || strchr("\nqQ", line[strspn(line, " \t\r")]))
            return 0;
        size_t number = whole_number_parse(line, (int64_t)count);
        if (number)
            return number;
        say("That is not one of the numbers above.");
    }
}

/* Puts the chosen checkpoint in the request. Returns whether one was chosen. */
static int pick(struct invocation *invocation, json_t *request)
{
    AUTO_JSON json_t *question = json_pack("{ss}", "op", "earlier");
    AUTO_JSON json_t *timeline = NULL;
    TRY(run_request(invocation, SITE_READS, question, NULL, &timeline));
    const json_t *states = json_object_get(timeline, "states");
    say("Earlier states, newest first, each with the files that changed after it:");
    for (size_t first = 0; first < json_array_size(states); first = session_end(states, first))
        print_session(states, first, session_end(states, first));
    if (truth_of(timeline, "more"))
        say("There are older ones too; 'tractfs list' shows every checkpoint.");
    size_t number = ask_which(json_array_size(states));
    if (!number)
        return 0;
    const json_t *checkpoint = json_object_get(json_array_get(states, number - 1), "checkpoint");
    request_set(request, "name", text_of(checkpoint, "name"));
    return 1;
}

static int check_picking(struct invocation *invocation)
{
    if (invocation->count > 1 || invocation->flags[FLAG_JSON])
        return misuse(invocation, "--pick asks how far to go, so it takes no number and no --json");
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return misuse(invocation, "--pick needs a terminal; give a number of states instead");
    return 0;
}

int command_back(struct invocation *invocation)
{
    unsigned long steps =
        invocation->count > 1 ? whole_number_parse(invocation->operands[1], STEPS_MAX) : 1;
    if (!steps)
        return misuse(invocation,
                      "'%s' is not a number of states to go back, from 1; to go to a checkpoint or "
                      "a time, use 'tractfs load'",
                      invocation->operands[1]);
    AUTO_JSON json_t *request = NULL;
    AUTO_JSON json_t *result = NULL;
    TRY(request_new(invocation, "back", &request));
    TRY(json_put(request, "steps", json_integer((json_int_t)steps)));
    if (invocation->flags[FLAG_PICK]) {
        TRY(check_picking(invocation));
        int chosen = pick(invocation, request);
        TRY(chosen);
        if (!chosen) {
            say("Nothing was changed.");
            return 0;
        }
    }
    TRY(run_request(invocation, SITE_WRITES, request, NULL, &result));
    if (result) {
        print_outcome("Took", "back to", result);
        say("'tractfs back' again goes further, and 'tractfs undo' takes this back.");
    }
    return 0;
}

int command_undo(struct invocation *invocation)
{
    AUTO_JSON json_t *result = NULL;
    TRY(run_simple(invocation, "undo", SITE_WRITES, NULL, &result));
    if (result)
        print_outcome("Returned", "to its state of", result);
    return 0;
}
