/* The functions of GNU's C library that core/ uses and Windows lacks. */
#include "core/os/windows/posix.h"

#include <stdbool.h>

char *basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return (char *)(slash ? slash + 1 : path);
}

void *memmem(const void *data, size_t size, const void *wanted, size_t wanted_size)
{
    for (size_t at = 0; at + wanted_size <= size; at++)
        if (memcmp((const char *)data + at, wanted, wanted_size) == 0)
            return (char *)data + at;
    return NULL;
}

void *memrchr(const void *data, int byte, size_t size)
{
    while (size--)
        if (((const uint8_t *)data)[size] == (uint8_t)byte)
            return (char *)data + size;
    return NULL;
}

struct ordering {
    int (*order)(const void *a, const void *b, void *context);
    void *context;
};

static int call_order(void *context, const void *a, const void *b)
{
    const struct ordering *ordering = context;
    return ordering->order(a, b, ordering->context);
}

/* `spare` has room for all the items. */
static void merge_sort(char *items, size_t count, size_t size, struct ordering *ordering,
                       char *spare)
{
    if (count < 2)
        return;
    char *left = items, *middle = items + count / 2 * size, *right = middle, *out = spare;
    merge_sort(left, count / 2, size, ordering, spare);
    merge_sort(right, count - count / 2, size, ordering, spare);
    for (; left < middle; out += size) {
        bool takes_right = right < items + count * size && call_order(ordering, left, right) > 0;
        char **from = takes_right ? &right : &left;
        memcpy(out, *from, size);
        *from += size;
    }
    memcpy(items, spare, out - spare);
}

/* Equal items keep their order, as they do in GNU's, so both systems make the same choices. */
void qsort_r(void *items, size_t count, size_t size,
             int (*order)(const void *a, const void *b, void *context), void *context)
{
    if (count < 2)
        return;
    struct ordering ordering = {order, context};
    char *spare = malloc(count * size);
    if (spare)
        merge_sort(items, count, size, &ordering, spare);
    else
        qsort_s(items, count, size, call_order, &ordering);
    free(spare);
}

static int call_plain_order(const void *a, const void *b, void *context)
{
    int (**order)(const void *a, const void *b) = context;
    return (*order)(a, b);
}

void qsort(void *items, size_t count, size_t size, int (*order)(const void *a, const void *b))
{
    qsort_r(items, count, size, call_plain_order, &order);
}

char *strchrnul(const char *text, int character)
{
    while (*text && *text != (char)character)
        text++;
    return (char *)text;
}

char *strndup(const char *text, size_t most)
{
    size_t length = strnlen(text, most);
    char *copy = calloc(1, length + 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

#undef strerror

const char *posix_strerror(int error)
{
    switch (error) {
    case EBADMSG:
    case EUCLEAN:
        return "The data is damaged";
    case EBUSY:
    case EUSERS:
        return "Another program is using it";
    case ECANCELED:
        return "Operation canceled";
    case EDQUOT:
        return "Disk quota exceeded";
    case EIDRM:
        return "The store has been removed";
    case ELOOP:
        return "Too many levels of symbolic links";
    case EMSGSIZE:
    case EOVERFLOW:
        return "Value too large";
    case ENODATA:
        return "No data available";
    case EOPNOTSUPP:
        return "Operation not supported";
    case ETIMEDOUT:
        return "Timed out";
    default:
        return strerror(error);
    }
}
