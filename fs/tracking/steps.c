#include "fs/tracking/steps.h"

#include <stdio.h>
#include <string.h>

#include "core/base/array.h"
#include "fs/tracking/stamps.h"

int steps_add(struct steps *steps, const struct step *step)
{
    TRY(ARRAY_ADD(steps, step));
    struct step *copy = &steps->items[steps->count - 1];
    char **strings[] = {&copy->plain_path, &copy->new_name, &copy->path};
    int error = 0;
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        if (!*strings[i])
            continue;
        *strings[i] = strdup(*strings[i]);
        if (!*strings[i])
            error = -ENOMEM;
    }
    return error;
}

void steps_free(struct steps *steps)
{
    for (size_t i = 0; i < steps->count; i++) {
        free(steps->items[i].plain_path);
        free(steps->items[i].new_name);
        free(steps->items[i].path);
    }
    free(steps->items);
    *steps = (struct steps){0};
}

bool step_stages(const struct step *step)
{
    return step->kind == STEP_SWAP && step->new.st_mode;
}

int step_hidden_path(const struct steps *steps, const struct step *step, enum hidden which,
                     char path[PATH_MAX])
{
    int length =
        snprintf(path, PATH_MAX, "%.*s/%s%td%s", (int)step->holder_length, step->plain_path,
                 steps->prefix, step - steps->items, which == HIDDEN_ASIDE ? "-old" : "-new");
    return length < PATH_MAX ? 0 : -ENAMETOOLONG;
}

int step_explain(const struct step *step, int error, struct fault *fault)
{
    if (error >= 0)
        return 0;
    if (error == -ECANCELED)
        return fail(fault, error, "interrupted");
    bool removes = step->kind == STEP_SWAP && !step->new.st_mode;
    return fail(fault, error, "cannot %s %s: %s", removes ? "remove" : "write", step->plain_path,
                error == -ECORRUPT ? fault_reason(error) : strerror(-error));
}

bool status_is_like(const struct stat *status, const struct stat *model)
{
    if (!model->st_mode || (status->st_mode & S_IFMT) != (model->st_mode & S_IFMT))
        return false;
    return S_ISDIR(model->st_mode) ||
           (status->st_size == model->st_size && same_time(status->st_mtim, model->st_mtim));
}
