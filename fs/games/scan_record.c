#include "fs/games/scan_record.h"

#include "fs/games/text_file.h"
#include "fs/system/paths.h"

void scan_record_free(struct scan_record *record)
{
    texts_free(&record->prefixes);
}

bool scan_record_exists(void)
{
    char path[PATH_MAX];
    return default_path(SCAN_RECORD_NAME, path, NULL) == 0 && access(path, F_OK) == 0;
}

int scan_record_read(struct scan_record *record, struct fault *fault)
{
    char path[PATH_MAX];
    AUTO_FREE char *text = NULL;
    json_error_t cause;
    if (!scan_record_exists())
        return 0;
    TRY(default_path(SCAN_RECORD_NAME, path, fault));
    TRY(text_file_read(path, MIB, &text, fault));
    AUTO_JSON json_t *json = json_loads(text, 0, &cause);
    if (!json)
        return fail(fault, -EINVAL, "%s, line %d: %s; delete it, and run 'tractfs scan --track'",
                    path, cause.line, cause.text);
    json_text_copy(json_object_get(json, "manifest"), record->manifest, sizeof record->manifest);
    return texts_from_json(&record->prefixes, json_object_get(json, "prefixes"));
}

int scan_record_write(const struct scan_record *record, struct fault *fault)
{
    char path[PATH_MAX];
    AUTO_JSON json_t *json = json_pack("{so so}", "manifest", json_text_or_null(record->manifest),
                                       "prefixes", texts_to_json(&record->prefixes));
    AUTO_FREE char *text = json ? json_dumps(json, JSON_INDENT(2)) : NULL;
    if (!text)
        return -ENOMEM;
    TRY(default_path(SCAN_RECORD_NAME, path, fault));
    return text_file_write(path, text, fault);
}
