/* The members of a zip, a 7z or a tar.
 *
 * A tar is read in two stages, so that every byte which comes out of its compression is counted,
 * and so that the checksum at the end of that is reached. zlib undoes gzip, since libarchive does
 * not check that one's. */
#include <fcntl.h>
#include <locale.h>
#include <string.h>
#include <zlib.h>

#include "fs/cli/terminal.h"
#include "fs/import/archive_names.h"
#include "fs/import/libarchive.h"
#include "fs/import/members.h"

/* An archive may unpack to this much, and so many times its own size more. Worlds shrink by up to a
 * few dozen times, and bombs by a thousand or more. */
#define UNPACKED_BASE (512 * (uint64_t)MIB)
#define UNPACKED_RATIO 200
/* Its holes and hard links may be this much besides. They cost nothing until a load. */
#define HOLES_MAX (16384 * (uint64_t)MIB)
#define BLOCK_SIZE (128 * KIB)
#define TAR_BLOCK 512

struct unpacking {
    struct member_visitor *visitor;
    int file;
    uint64_t packed;
    struct archive *archive;
    bool is_tar;
    locale_t locale, outer_locale;

    /* The first stage of a tar is one of these. */
    gzFile gzip;
    struct archive *compressed;
    uint8_t *buffer;
    uint64_t streamed;
    int stream_error; /* with the fault set */

    uint64_t members, whole_sizes, sparse_sizes;
    uint64_t absolute_names, relative_names;
};

static void unpacking_close(struct unpacking *unpacking)
{
    if (unpacking->archive)
        libarchive.read_free(unpacking->archive);
    if (unpacking->compressed)
        libarchive.read_free(unpacking->compressed);
    if (unpacking->gzip)
        gzclose(unpacking->gzip);
    if (unpacking->locale) {
        uselocale(unpacking->outer_locale);
        freelocale(unpacking->locale);
    }
    free(unpacking->buffer);
    cleanup_close(&unpacking->file);
}

static int require_within(uint64_t size, uint64_t limit, uint64_t packed, struct fault *fault)
{
    if (size <= limit)
        return 0;
    return fail(
        fault, -EFBIG,
        "it unpacks to more than %s, the limit for an archive of %s; if you trust it, unpack "
        "it yourself and import the directory",
        human_size(limit).text, human_size(packed).text);
}

static uint64_t allowance_of(uint64_t packed)
{
    return UNPACKED_BASE + UNPACKED_RATIO * packed;
}

static int check_unpacked_size(const struct unpacking *unpacking, uint64_t size)
{
    return require_within(size, allowance_of(unpacking->packed), unpacking->packed,
                          unpacking->visitor->fault);
}

int archive_check_apparent_size(uint64_t packed, uint64_t size, struct fault *fault)
{
    return require_within(size, allowance_of(packed) + HOLES_MAX, packed, fault);
}

static int refuse_encrypted(const struct unpacking *unpacking)
{
    return fail(unpacking->visitor->fault, -ENOKEY,
                "it is encrypted; unpack it with its password, and import the directory");
}

static int refuse_damaged(const struct unpacking *unpacking, const char *cause)
{
    if (unpacking->stream_error)
        return unpacking->stream_error;
    if (!cause)
        cause = "it cannot be unpacked";
    if (strcasestr(cause, "unsupported") || strstr(cause, "memory"))
        return fail(
            unpacking->visitor->fault, -ENOTSUP,
            "libarchive cannot unpack it (%.*s); unpack it yourself and import the directory",
            (int)strcspn(cause, "\n"), cause);
    return fail(unpacking->visitor->fault, -EBADMSG, "it is truncated or damaged (%.*s)",
                (int)strcspn(cause, "\n"), cause);
}

static int refuse_unreadable(const struct unpacking *unpacking)
{
    if (libarchive.read_has_encrypted_entries(unpacking->archive) > 0)
        return refuse_encrypted(unpacking);
    return refuse_damaged(unpacking, libarchive.error_string(unpacking->archive));
}

/* Gives the size of the next piece of the plain tar, or 0 at its end. */
static int decompress(struct unpacking *unpacking, const void **piece)
{
    TRY(progress_report(unpacking->visitor->progress, "", 0, 0));
    TRY(check_unpacked_size(unpacking, unpacking->streamed));
    if (unpacking->gzip) {
        int status, size = gzread(unpacking->gzip, unpacking->buffer, BLOCK_SIZE);
        const char *cause = gzerror(unpacking->gzip, &status);
        *piece = unpacking->buffer;
        /* zlib's message begins with the descriptor. */
        return status == Z_OK ? size : refuse_damaged(unpacking, cause + strcspn(cause, " ") + 1);
    }
    size_t size = 0;
    la_int64_t offset;
    int status = libarchive.read_data_block(unpacking->compressed, piece, &size, &offset);
    if (status == ARCHIVE_OK || status == ARCHIVE_EOF)
        return (int)size;
    return refuse_damaged(unpacking, libarchive.error_string(unpacking->compressed));
}

static la_ssize_t feed_tar(struct archive *archive, void *context, const void **piece)
{
    (void)archive;
    struct unpacking *unpacking = context;
    int size = decompress(unpacking, piece);
    if (size < 0)
        unpacking->stream_error = size;
    else
        unpacking->streamed += size;
    return size < 0 ? ARCHIVE_FATAL : size;
}

/* Some compressions tell of damage only at their end. */
static int drain(struct unpacking *unpacking)
{
    for (const void *piece; !unpacking->stream_error && feed_tar(NULL, unpacking, &piece) > 0;)
        continue;
    return unpacking->stream_error;
}

static int open_gzip(struct unpacking *unpacking)
{
    unpacking->buffer = malloc(BLOCK_SIZE);
    unpacking->gzip = unpacking->buffer ? gzdopen(unpacking->file, "r") : NULL;
    if (!unpacking->gzip)
        return -ENOMEM;
    unpacking->file = -1;
    gzbuffer(unpacking->gzip, BLOCK_SIZE / 2);
    return 0;
}

/* It passes a plain tar through. */
static int open_other_compression(struct unpacking *unpacking)
{
    struct archive_entry *entry;
    struct archive *raw = unpacking->compressed = libarchive.read_new();
    if (!raw)
        return -ENOMEM;
    libarchive.read_support_format_raw(raw);
    libarchive.read_support_filter_bzip2(raw);
    libarchive.read_support_filter_xz(raw);
    libarchive.read_support_filter_lzma(raw);
    libarchive.read_support_filter_lzip(raw);
    libarchive.read_support_filter_zstd(raw);
    libarchive.read_support_filter_lz4(raw);
    if (libarchive.read_open_fd(raw, unpacking->file, BLOCK_SIZE) != ARCHIVE_OK ||
        libarchive.read_next_header(raw, &entry) != ARCHIVE_OK)
        return refuse_damaged(unpacking, libarchive.error_string(raw));
    return 0;
}

static int open_tar(struct unpacking *unpacking, bool is_gzip)
{
    unpacking->is_tar = true;
    TRY(is_gzip ? open_gzip(unpacking) : open_other_compression(unpacking));
    libarchive.read_support_format_tar(unpacking->archive);
    if (libarchive.read_open(unpacking->archive, unpacking, NULL, feed_tar, NULL) == ARCHIVE_OK)
        return 0;
    TRY(drain(unpacking));
    return fail(unpacking->visitor->fault, -EMEDIUMTYPE, "it is not a zip, a tar or a 7z archive");
}

/* A zip is read by the list at its end, so one that is cut short does not open. */
static int open_listed(struct unpacking *unpacking)
{
    libarchive.read_support_format_zip_seekable(unpacking->archive);
    libarchive.read_support_format_7zip(unpacking->archive);
    if (libarchive.read_open_fd(unpacking->archive, unpacking->file, BLOCK_SIZE) != ARCHIVE_OK)
        return refuse_damaged(unpacking, "it lacks its list of files");
    return 0;
}

static int unpacking_open(struct unpacking *unpacking, const char *path)
{
    struct fault *fault = unpacking->visitor->fault;
    struct stat status;
    char magic[7] = "";
    TRY(libarchive_load(fault));
    unpacking->file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (unpacking->file < 0 || fstat(unpacking->file, &status) < 0 ||
        pread(unpacking->file, magic, sizeof magic - 1, 0) < 0) {
        int error = -errno;
        return fail(fault, error, "cannot read it: %s", strerror(-error));
    }
    if (!status.st_size)
        return refuse_damaged(unpacking, "it is empty");
    unpacking->packed = status.st_size;
    /* libarchive gives names in the locale's encoding. */
    unpacking->locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (unpacking->locale)
        unpacking->outer_locale = uselocale(unpacking->locale);
    unpacking->archive = libarchive.read_new();
    if (!unpacking->archive)
        return -ENOMEM;
    if (has_prefix(magic, "PK\3\4") || has_prefix(magic, "PK\5\6") ||
        has_prefix(magic, "PK\7\10") || has_prefix(magic, "7z\xbc\xaf\x27\x1c"))
        return open_listed(unpacking);
    return open_tar(unpacking, has_prefix(magic, "\x1f\x8b"));
}

/* Goes by what the header says, so that a bomb is refused before it is unpacked. */
static int admit(struct unpacking *unpacking, struct archive_entry *entry)
{
    uint64_t size = least(libarchive.entry_size(entry), INT64_MAX);
    if (libarchive.entry_is_encrypted(entry))
        return refuse_encrypted(unpacking);
    if (++unpacking->members > MEMBERS_MAX)
        return fail(unpacking->visitor->fault, -E2BIG, "it has more than %d entries, the limit",
                    MEMBERS_MAX);
    if (libarchive.entry_sparse_count(entry))
        unpacking->sparse_sizes += size;
    else
        unpacking->whole_sizes += size;
    TRY(check_unpacked_size(unpacking, unpacking->whole_sizes));
    TRY(archive_check_apparent_size(unpacking->packed, unpacking->sparse_sizes,
                                    unpacking->visitor->fault));
    return progress_report(unpacking->visitor->progress, "", 0, 0);
}

/* Returns 0 after the last. A warning is of a name or an attribute that has no equivalent here. */
static int next_entry(struct unpacking *unpacking, struct archive_entry **entry)
{
    int status = libarchive.read_next_header(unpacking->archive, entry);
    if (status == ARCHIVE_EOF)
        return 0;
    if ((status != ARCHIVE_OK && status != ARCHIVE_WARN) || !libarchive.entry_pathname(*entry))
        return refuse_unreadable(unpacking);
    TRY(admit(unpacking, *entry));
    return 1;
}

static int visit_bytes(struct unpacking *unpacking, const struct member *member)
{
    struct member_visitor *visitor = unpacking->visitor;
    for (uint64_t reached = 0;;) {
        const void *data;
        size_t size;
        la_int64_t offset;
        int status = libarchive.read_data_block(unpacking->archive, &data, &size, &offset);
        if (status == ARCHIVE_EOF)
            return visitor->end(visitor, member);
        if (status != ARCHIVE_OK)
            return refuse_unreadable(unpacking);
        if (!size)
            continue;
        if ((uint64_t)offset < reached || size > member->size - least(offset, member->size))
            return refuse_damaged(unpacking, "a file has more bytes than its header says");
        reached = offset + size;
        TRY(progress_report(visitor->progress, "", 0, 0));
        TRY(visitor->data(visitor, (struct view){data, size}, offset));
    }
}

/* With --listed-incremental, GNU tar gives a directory bytes: each name in it, after a letter. N
 * marks one that the archive lacks, and loading such a part would delete the rest of the save. */
static int require_whole_directory(struct unpacking *unpacking, const char *path)
{
    const void *data;
    size_t size;
    la_int64_t offset;
    char last = '\0';
    int status;
    while ((status = libarchive.read_data_block(unpacking->archive, &data, &size, &offset)) ==
           ARCHIVE_OK)
        for (const char *at = data; size--; last = *at++)
            if (!last && *at == 'N')
                return fail(unpacking->visitor->fault, -ENOTSUP,
                            "it is an incremental tar, and lacks files of %.200s; unpack it over "
                            "those before it, and import the directory",
                            path);
    return status == ARCHIVE_EOF ? 0 : refuse_unreadable(unpacking);
}

/* libarchive does not say which system made a zip, but gives the files of DOS's these modes. */
static enum name_style style_of(const struct unpacking *unpacking, mode_t mode)
{
    if (unpacking->is_tar)
        return NAME_FROM_UNIX;
    return mode == (S_IFREG | 0664) || mode == (S_IFDIR | 0775) ? NAME_FROM_DOS : NAME_FROM_ZIP;
}

/* `tar -P` makes every name absolute, and that is harmless. One among relative ones is an attempt
 * to write elsewhere. */
static int check_absolute(struct unpacking *unpacking, const struct clean_name *name)
{
    unpacking->absolute_names += name->was_absolute;
    unpacking->relative_names += !name->was_absolute;
    if (unpacking->absolute_names && unpacking->relative_names)
        return fail(unpacking->visitor->fault, -EINVAL,
                    "it has absolute paths among relative ones, which lead out of it");
    return 0;
}

static int visit_entry(struct unpacking *unpacking, struct archive_entry *entry)
{
    struct member_visitor *visitor = unpacking->visitor;
    struct clean_name name, original;
    mode_t mode = libarchive.entry_mode(entry);
    enum name_style style = style_of(unpacking, mode);
    const char *hard_link = libarchive.entry_hardlink(entry);
    TRY(archive_name_clean(libarchive.entry_pathname(entry), style, &name, visitor->fault));
    if (unpacking->is_tar && S_ISDIR(mode) && libarchive.entry_size(entry))
        TRY(require_whole_directory(unpacking, libarchive.entry_pathname(entry)));
    if (!name.path[0])
        return 0;
    TRY(check_absolute(unpacking, &name));
    if (hard_link)
        TRY(archive_name_clean(hard_link, style, &original, visitor->fault));
    if (name.is_directory && S_ISREG(mode))
        mode = S_IFDIR | 0755;
    struct member member = {
        .path = name.path,
        .mode = mode,
        .mtime = {libarchive.entry_mtime(entry), libarchive.entry_mtime_nsec(entry)},
        .size = S_ISREG(mode) ? libarchive.entry_size(entry) : 0,
        .target = S_ISLNK(mode) ? libarchive.entry_symlink(entry) : NULL,
        .original = hard_link ? original.path : NULL};
    int wants_bytes = visitor->begin(visitor, &member);
    return wants_bytes > 0 ? visit_bytes(unpacking, &member) : wants_bytes;
}

/* libarchive takes a tar that stops between two files for a whole one. */
static int finish_tar(struct unpacking *unpacking, la_int64_t end_of_last_file)
{
    if (libarchive.filter_bytes(unpacking->archive, 0) < end_of_last_file + TAR_BLOCK)
        return refuse_damaged(unpacking, "it lacks its end");
    return drain(unpacking);
}

static int visit_all(struct unpacking *unpacking)
{
    struct archive_entry *entry;
    for (;;) {
        la_int64_t position = libarchive.filter_bytes(unpacking->archive, 0);
        int found = next_entry(unpacking, &entry);
        TRY(found);
        if (!found)
            return unpacking->is_tar ? finish_tar(unpacking, position) : 0;
        TRY(visit_entry(unpacking, entry));
        if (libarchive.read_data_skip(unpacking->archive) != ARCHIVE_OK)
            return refuse_unreadable(unpacking);
    }
}

/* The headers of a zip or a 7z can be read without unpacking anything. */
static int admit_listed(const char *path, struct member_visitor *visitor)
{
    AUTO(unpacking_close) struct unpacking unpacking = {.visitor = visitor, .file = -1};
    struct archive_entry *entry;
    TRY(unpacking_open(&unpacking, path));
    int more = !unpacking.is_tar;
    while (more > 0)
        more = next_entry(&unpacking, &entry);
    return more;
}

int archive_visit(const char *path, struct member_visitor *visitor)
{
    AUTO(unpacking_close) struct unpacking unpacking = {.visitor = visitor, .file = -1};
    TRY(admit_listed(path, visitor));
    TRY(unpacking_open(&unpacking, path));
    return visit_all(&unpacking);
}
