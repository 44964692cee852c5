#include "core/history/noise.h"

#include <stdio.h>
#include <string.h>

#include "core/base/glob.h"
#include "core/base/hash.h"
#include "core/file_roles.h"

#define TEXT_SAMPLE 256

uint32_t noise_name_hash(uint32_t below, struct view name)
{
    return checksum(name, below);
}

uint32_t noise_path_hash(const char *path)
{
    uint32_t hash = 0;
    for (size_t end = strlen(path); end;) {
        const char *slash = memrchr(path, '/', end);
        size_t start = slash ? (size_t)(slash - path) + 1 : 0;
        if (start < end)
            hash = noise_name_hash(hash, (struct view){(const uint8_t *)path + start, end - start});
        end = slash ? start - 1 : 0;
    }
    return hash;
}

static size_t position_of(const struct noise_set *noise, uint32_t path)
{
    size_t i = 0;
    while (i < noise->count && noise->paths[i] != path)
        i++;
    return i;
}

bool noise_has(const struct noise_set *noise, uint32_t path)
{
    return position_of(noise, path) < noise->count;
}

void noise_remove(struct noise_set *noise, uint32_t path)
{
    size_t at = position_of(noise, path);
    if (at == noise->count)
        return;
    noise->count--;
    memmove(noise->paths + at, noise->paths + at + 1, (noise->count - at) * sizeof path);
}

void noise_add(struct noise_set *noise, uint32_t path)
{
    if (noise_has(noise, path))
        return;
    if (noise->count == NOISE_PATHS_MAX)
        noise_remove(noise, noise->paths[0]);
    noise->paths[noise->count++] = path;
}

void noise_encode(const struct noise_set *noise, struct bytes *bytes)
{
    for (size_t i = 0; i < noise->count; i++)
        bytes_put_fixed(bytes, noise->paths[i], 4);
}

void noise_decode(struct view bytes, struct noise_set *noise)
{
    noise->count = 0;
    for (struct reader reader = reader_of(bytes); reader.rest.size >= 4;)
        noise_add(noise, reader_fixed(&reader, 4));
}

static bool matches_any(const char *const *globs, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (glob_matches_name(globs[i], name, MATCH_ANY_CASE))
            return true;
    return false;
}

bool noise_is_named_like_log(const char *name)
{
    static const char *const globs[] = {"*.log",   "*.log.[0-9]*",  "log",
                                        "log.txt", "*[-_.]log.txt", "debug.txt"};
    /* This runs at every write, and few names get past it. */
    if (!strpbrk(name, "gG"))
        return false;
    /* LevelDB keeps a world's newest data in files such as 000012.log. */
    if (name[strspn(name, "0123456789")] == '.')
        return false;
    return matches_any(globs, COUNT_OF(globs), name);
}

bool noise_name_stays_open(const char *name)
{
    static const char *const globs[] = {"*.log",    "lock",  "*.lock",         "*.lck",
                                        "lockfile", "*.pid", "manifest-[0-9]*"};
    return path_is_journal(name) || noise_is_named_like_log(name) ||
           (strpbrk(name, "gGkKdD-") && matches_any(globs, COUNT_OF(globs), name));
}

bool noise_is_text(struct view data)
{
    for (size_t i = 0; i < least(data.size, TEXT_SAMPLE); i++) {
        uint8_t byte = data.data[i];
        bool is_layout = byte == '\t' || byte == '\n' || byte == '\r' || byte == '\033';
        if (byte < ' ' && !is_layout)
            return false;
    }
    return true;
}

static bool ignores(struct view line, const char *path)
{
    while (line.size && line.data[line.size - 1] == '/')
        line.size--;
    if (!line.size || !path[0])
        return false;
    bool is_name = !memchr(line.data, '/', line.size);
    char glob[PATH_MAX];
    snprintf(glob, sizeof glob, "%s%.*s", is_name ? "**/" : "", (int)line.size,
             (const char *)line.data);
    const char *from_root = glob + (has_prefix(glob, "./") ? 2 : strspn(glob, "/"));
    unsigned flags = is_name ? MATCH_ANY_CASE | MATCH_ANY_DEPTH : MATCH_ANY_CASE;
    return glob_reach(from_root, path, flags) == REACH_INSIDE;
}

bool path_is_listed(struct view globs, const char *path)
{
    while (globs.size) {
        const uint8_t *end = memchr(globs.data, '\n', globs.size);
        size_t length = end ? (size_t)(end - globs.data) : globs.size;
        if (ignores((struct view){globs.data, length}, path))
            return true;
        size_t used = least(length + 1, globs.size);
        globs = (struct view){globs.data + used, globs.size - used};
    }
    return false;
}
