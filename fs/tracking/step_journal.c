#include "fs/tracking/step_journal.h"

#include <string.h>

#include "fs/tracking/connection.h"

#define JOURNAL_VERSION 1

static const char *const file_names[] = {[JOURNAL_STAGING] = "journal-staging",
                                         [JOURNAL_SWAPPING] = "journal-swapping",
                                         [JOURNAL_REFUSED] = "journal-refused"};

static void put_status(struct bytes *bytes, const struct stat *status)
{
    bytes_put_varint(bytes, status->st_mode);
    bytes_put_varint(bytes, status->st_ino);
    bytes_put_varint(bytes, status->st_size);
    bytes_put_signed(bytes, status->st_mtim.tv_sec);
    bytes_put_varint(bytes, status->st_mtim.tv_nsec);
}

static void take_status(struct reader *reader, struct stat *status)
{
    status->st_mode = (mode_t)reader_varint(reader, UINT32_MAX);
    status->st_ino = reader_varint(reader, UINT64_MAX);
    status->st_size = (off_t)reader_varint(reader, INT64_MAX);
    status->st_mtim.tv_sec = reader_signed(reader);
    status->st_mtim.tv_nsec = (long)reader_varint(reader, SECOND - 1);
}

static void take_text(struct reader *reader, char *text, size_t size)
{
    struct view view = reader_view(reader, size - 1);
    if (view.size)
        memcpy(text, view.data, view.size);
    text[view.size] = '\0';
}

/* A step's position in the list is part of its hidden names, so each has at least its kind here. */
static void put_step(struct bytes *bytes, const struct step *step)
{
    bytes_put_varint(bytes, step->kind);
    if (step->kind == STEP_NONE)
        return;
    bytes_put_varint(bytes, step->disposal);
    bytes_put_view(bytes, view_of_string(step->plain_path));
    bytes_put_view(bytes, view_of_string(step->new_name ? step->new_name : ""));
    bytes_put_varint(bytes, step->holder_length);
    put_status(bytes, &step->old);
    put_status(bytes, &step->new);
    bytes_put_varint(bytes, step->unlocks);
    bytes_put_varint(bytes, step->is_removed);
}

static int take_step(struct reader *reader, struct steps *steps)
{
    char plain_path[PATH_MAX];
    char new_name[NAME_MAX + 1];
    struct step step = {.kind = (enum step_kind)reader_varint(reader, STEP_KINDS - 1)};
    if (step.kind == STEP_NONE)
        return steps_add(steps, &step);
    step.disposal = (enum disposal)reader_varint(reader, DISPOSALS - 1);
    take_text(reader, plain_path, sizeof plain_path);
    take_text(reader, new_name, sizeof new_name);
    step.plain_path = plain_path;
    step.new_name = new_name;
    step.holder_length = reader_varint(reader, strlen(plain_path));
    take_status(reader, &step.old);
    take_status(reader, &step.new);
    step.unlocks = reader_varint(reader, 1);
    step.is_removed = reader_varint(reader, 1);
    return steps_add(steps, &step);
}

int step_journal_write(const char *save, enum journal_part part, const struct steps *steps,
                       const struct texts *drives, struct fault *fault)
{
    AUTO_BYTES struct bytes bytes = {0};
    if (part != JOURNAL_REFUSED) {
        bytes_put_varint(&bytes, JOURNAL_VERSION);
        bytes_put_view(&bytes, view_of_string(steps->prefix));
        bytes_put_varint(&bytes, drives->count);
        for (size_t i = 0; i < drives->count; i++)
            bytes_put_view(&bytes, view_of_string(drives->items[i]));
        for (size_t i = 0; i < steps->count; i++)
            put_step(&bytes, &steps->items[i]);
    }
    TRY(bytes_status(&bytes));
    return connection_file_write(save, file_names[part], bytes_view(&bytes), fault);
}

bool step_journal_has(const char *save, enum journal_part part)
{
    char path[PATH_MAX];
    return connection_file_path(save, file_names[part], path) == 0 && access(path, F_OK) == 0;
}

static int decode(struct view view, struct steps *steps, struct texts *drives)
{
    struct reader reader = reader_of(view);
    reader_require(&reader, reader_varint(&reader, UINT64_MAX) == JOURNAL_VERSION);
    take_text(&reader, steps->prefix, sizeof steps->prefix);
    reader_require(&reader, has_prefix(steps->prefix, STAGED_PREFIX));
    for (uint64_t left = reader_varint(&reader, reader.rest.size); left; left--) {
        char drive[PATH_MAX];
        take_text(&reader, drive, sizeof drive);
        TRY(texts_add(drives, drive));
    }
    while (reader.rest.size)
        TRY(take_step(&reader, steps));
    return reader_finish(&reader);
}

int step_journal_read(const char *save, struct steps *steps, struct texts *drives,
                      struct fault *fault)
{
    AUTO_BYTES struct bytes bytes = {0};
    bool is_swapping = step_journal_has(save, JOURNAL_SWAPPING);
    const char *name = file_names[is_swapping ? JOURNAL_SWAPPING : JOURNAL_STAGING];
    int error = connection_file_read(save, name, &bytes);
    if (!error)
        error = decode(bytes_view(&bytes), steps, drives);
    if (error)
        return fail(fault, error,
                    "cannot read the %s of '%s': %s; run 'tractfs untrack', and track it again",
                    name, save, strerror(-error));
    return 0;
}

int step_journal_remove(const char *save, enum journal_part part, struct fault *fault)
{
    return connection_file_remove(save, file_names[part], fault);
}
