/* The list of a remote's objects. */
#include "core/base/array.h"
#include "core/transfer/remote.h"

#define LISTING_NAME "objects.list"
#define HASH_DIGITS 32

int name_list_add(struct name_list *list, const char *name)
{
    struct name item;
    name_copy(&item, name);
    return ARRAY_ADD(list, &item);
}

void name_list_free(struct name_list *list)
{
    free(list->items);
    *list = (struct name_list){0};
}

bool name_has_suffix(const char *name, const char *suffix)
{
    return strcmp(strchrnul(name, '.'), suffix) == 0;
}

static bool is_object_name(const char *name)
{
    static const char *const suffixes[] = {DATA_SUFFIX, KEYS_SUFFIX, ROOT_SUFFIX, NOTICE_SUFFIX};
    if (strspn(name, "0123456789abcdef") != HASH_DIGITS)
        return false;
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (strcmp(name + HASH_DIGITS, suffixes[i]) == 0)
            return true;
    return false;
}

uint64_t object_id(const char *name)
{
    return strtoull(name + HASH_DIGITS / 2, NULL, 16);
}

int inventory_add(struct inventory *listing, const char *name, uint64_t size, int64_t time)
{
    if (!is_object_name(name))
        return 0;
    struct remote_object object = {.size = size, .time = time};
    memcpy(object.name, name, strlen(name));
    return ARRAY_ADD(listing, &object);
}

void inventory_free(struct inventory *listing)
{
    free(listing->items);
    *listing = (struct inventory){0};
}

uint64_t inventory_size(const struct inventory *listing)
{
    uint64_t size = 0;
    for (size_t i = 0; i < listing->count; i++)
        size += listing->items[i].size;
    return size;
}

/* An object starts with its name. */
static int order_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

void inventory_sort(struct inventory *listing)
{
    ARRAY_SORT(listing, order_names);
}

const struct remote_object *inventory_find(const struct inventory *listing, const char *name)
{
    if (!listing->count)
        return NULL;
    return bsearch(name, listing->items, listing->count, sizeof *listing->items, order_names);
}

int inventory_write(const struct inventory *listing, struct disk *exchange)
{
    AUTO_BYTES struct bytes bytes = {0};
    bytes_put_varint(&bytes, listing->count);
    for (size_t i = 0; i < listing->count; i++) {
        const struct remote_object *object = listing->items + i;
        bytes_put_view(&bytes, view_of_string(object->name));
        bytes_put_varint(&bytes, object->size);
        bytes_put_signed(&bytes, object->time);
    }
    TRY(bytes_status(&bytes));
    return exchange_write(exchange, LISTING_NAME, bytes_view(&bytes));
}

int inventory_read(struct inventory *listing, struct disk *exchange)
{
    AUTO_BYTES struct bytes bytes = {0};
    TRY(disk_read_file(exchange, LISTING_NAME, OBJECT_SIZE_MAX, &bytes));
    struct reader reader = reader_of(bytes_view(&bytes));
    for (uint64_t left = reader_varint(&reader, bytes.size); left; left--) {
        char name[OBJECT_NAME_SIZE] = "";
        struct view text = reader_view(&reader, sizeof name - 1);
        if (text.size)
            memcpy(name, text.data, text.size);
        uint64_t size = reader_varint(&reader, UINT64_MAX);
        TRY(inventory_add(listing, name, size, reader_signed(&reader)));
    }
    inventory_sort(listing);
    return reader_finish(&reader);
}
