/* libarchive, loaded when an archive is first read. Linking it, with the dozen libraries that it
 * needs, would slow the start of every command by milliseconds. The static program has it built in.
 */
#ifndef TRACTFS_IMPORT_LIBARCHIVE_H
#define TRACTFS_IMPORT_LIBARCHIVE_H

#include <archive.h>
#include <archive_entry.h>

#include "core/base/fault.h"

/* Each is archive_NAME. */
/* clang-format off */
#define LIBARCHIVE_FUNCTIONS(each)                                                                 \
    each(read_new) each(read_free) each(read_open) each(read_open_fd) each(read_next_header)       \
    each(read_data_block) each(read_data_skip) each(error_string) each(filter_bytes)               \
    each(read_support_format_raw) each(read_support_format_tar) each(read_support_format_7zip)     \
    each(read_support_format_zip_seekable)                                                         \
    each(read_support_filter_bzip2) each(read_support_filter_xz) each(read_support_filter_lzma)    \
    each(read_support_filter_lzip) each(read_support_filter_zstd) each(read_support_filter_lz4)    \
    each(entry_pathname) each(entry_hardlink) each(entry_symlink) each(entry_mode)                 \
    each(entry_size) each(entry_mtime) each(entry_mtime_nsec) each(entry_sparse_count)             \
    each(entry_is_encrypted) each(read_has_encrypted_entries)
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration */
#define LIBARCHIVE_POINTER(name) __typeof__(archive_##name) *name;

extern struct libarchive {
    LIBARCHIVE_FUNCTIONS(LIBARCHIVE_POINTER)
} libarchive;

/* Call it before any of those, from one thread at a time. -ELIBACC if it is not installed. */
int libarchive_load(struct fault *fault);

#endif
