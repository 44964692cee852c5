#include "fs/games/yaml_tree.h"

#include <search.h>
#include <stdio.h>
#include <string.h>
#include <yaml.h>

#include "fs/games/text_file.h"

#define DEPTH_MAX 32
/* Of one entry. The largest in Ludusavi's manifest has a few thousand. */
#define NODES_MAX 200000

struct anchor {
    char *name; /* first, for order_strings */
    struct yaml_tree *tree;
};

struct yaml_reader {
    const char *path, *text;
    yaml_parser_t parser;
    yaml_event_t event; /* the one in hand */
    void *anchors;      /* a search tree of struct anchor */
    size_t nodes;       /* made for this entry */
    struct fault *fault;
};

static void release(struct yaml_tree **pointer)
{
    struct yaml_tree *tree = *pointer;
    if (!tree || --tree->references)
        return;
    for (size_t i = 0; i < tree->count; i++)
        release(&tree->children[i]);
    free(tree->children);
    free(tree);
}

static void free_anchor(void *item)
{
    struct anchor *anchor = item;
    release(&anchor->tree);
    free(anchor->name);
    free(anchor);
}

static void close_reader(struct yaml_reader *reader)
{
    tdestroy(reader->anchors, free_anchor);
    yaml_event_delete(&reader->event);
    yaml_parser_delete(&reader->parser);
}

static int malformed(const struct yaml_reader *reader, const char *cause)
{
    return fail(reader->fault, -EINVAL, "%s, line %zu: %s", reader->path,
                reader->event.start_mark.line + 1, cause);
}

static int next_event(struct yaml_reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(&reader->parser, &reader->event))
        return 0;
    if (parser->error == YAML_MEMORY_ERROR)
        return -ENOMEM;
    if (parser->error == YAML_READER_ERROR)
        return fail(reader->fault, -EINVAL, "%s, line %u: %s; it must be UTF-8 text", reader->path,
                    line_number_at(reader->text, parser->problem_offset), parser->problem);
    char context[256] = "";
    if (parser->context)
        snprintf(context, sizeof context, " (%s from line %zu)", parser->context,
                 parser->context_mark.line + 1);
    return fail(reader->fault, -EINVAL, "%s, line %zu: %s%s", reader->path,
                parser->problem_mark.line + 1, parser->problem, context);
}

static int new_tree(struct yaml_reader *reader, enum yaml_kind kind, const char *text,
                    struct yaml_tree **tree)
{
    size_t size = strlen(text) + 1;
    *tree = malloc(sizeof **tree + size);
    if (!*tree)
        return -ENOMEM;
    **tree = (struct yaml_tree){
        .kind = kind, .line = reader->event.start_mark.line + 1, .references = 1};
    memcpy((*tree)->text, text, size);
    return 0;
}

static int set_anchor(struct yaml_reader *reader, const char *name, struct yaml_tree *tree)
{
    AUTO_FREE char *copy = strdup(name);
    AUTO_FREE struct anchor *made = calloc(1, sizeof *made);
    if (!copy || !made)
        return -ENOMEM;
    made->name = copy;
    struct anchor **anchor = tsearch(made, &reader->anchors, order_strings);
    if (!anchor)
        return -ENOMEM;
    if (*anchor == made) {
        copy = NULL;
        made = NULL;
    }
    tree->references++;
    release(&(*anchor)->tree);
    (*anchor)->tree = tree;
    return 0;
}

static int take_alias(struct yaml_reader *reader, struct yaml_tree **tree)
{
    struct anchor wanted = {.name = (char *)reader->event.data.alias.anchor};
    struct anchor **anchor = tfind(&wanted, &reader->anchors, order_strings);
    if (!anchor)
        return malformed(reader, "an alias has no anchor; put quotes around a text that starts "
                                 "with *");
    *tree = (*anchor)->tree;
    (*tree)->references++;
    return 0;
}

static int take_scalar(struct yaml_reader *reader, struct yaml_tree **tree)
{
    const char *text = (const char *)reader->event.data.scalar.value;
    const char *anchor = (const char *)reader->event.data.scalar.anchor;
    bool is_nothing = reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                      (!text[0] || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0);
    TRY(new_tree(reader, is_nothing ? YAML_NOTHING : YAML_TEXT, text, tree));
    return anchor ? set_anchor(reader, anchor, *tree) : 0;
}

static int add_child(struct yaml_tree *tree, struct yaml_tree **child)
{
    /* The room doubles, so it is full whenever the count is a power of two. */
    if ((tree->count & (tree->count - 1)) == 0) {
        void *children = reallocarray(tree->children, greatest(2, 2 * tree->count), sizeof(void *));
        if (!children)
            return -ENOMEM;
        tree->children = children;
    }
    tree->children[tree->count++] = TAKE(*child);
    return 0;
}

static int take_tree(struct yaml_reader *reader, unsigned depth, struct yaml_tree **tree);

static bool is_scalar(const struct yaml_tree *tree)
{
    return tree->kind == YAML_TEXT || tree->kind == YAML_NOTHING;
}

static int take_key(struct yaml_reader *reader, unsigned depth, struct yaml_tree **key)
{
    TRY(take_tree(reader, depth, key));
    return is_scalar(*key) ? 0 : malformed(reader, "a key must be text; put quotes around it");
}

static int take_collection(struct yaml_reader *reader, enum yaml_kind kind, const void *anchor,
                           unsigned depth, struct yaml_tree **tree)
{
    AUTO_FREE char *name = anchor ? strdup(anchor) : NULL;
    if (depth == DEPTH_MAX)
        return malformed(reader, "lists and mappings are nested over 32 deep");
    TRY(new_tree(reader, kind, "", tree));
    for (;;) {
        TRY(next_event(reader));
        yaml_event_type_t type = reader->event.type;
        if (type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT)
            break;
        AUTO(release) struct yaml_tree *child = NULL;
        if (kind == YAML_MAP && (*tree)->count % 2 == 0)
            TRY(take_key(reader, depth + 1, &child));
        else
            TRY(take_tree(reader, depth + 1, &child));
        TRY(add_child(*tree, &child));
    }
    /* Not before now, so that no tree holds itself. */
    return name ? set_anchor(reader, name, *tree) : 0;
}

/* From the event in hand. The tree is the caller's to release, even after a failure. */
static int take_tree(struct yaml_reader *reader, unsigned depth, struct yaml_tree **tree)
{
    const yaml_event_t *event = &reader->event;
    if (++reader->nodes > NODES_MAX)
        return malformed(reader, "one entry has over 200,000 items");
    if (event->type == YAML_ALIAS_EVENT)
        return take_alias(reader, tree);
    if (event->type == YAML_SCALAR_EVENT)
        return take_scalar(reader, tree);
    if (event->type == YAML_SEQUENCE_START_EVENT)
        return take_collection(reader, YAML_LIST, event->data.sequence_start.anchor, depth, tree);
    return take_collection(reader, YAML_MAP, event->data.mapping_start.anchor, depth, tree);
}

static const struct yaml_tree *own_value(const struct yaml_tree *map, const char *key)
{
    for (size_t i = 0; map && map->kind == YAML_MAP && i < map->count; i += 2)
        if (strcasecmp(map->children[i]->text, key) == 0)
            return map->children[i + 1];
    return NULL;
}

const struct yaml_tree *yaml_tree_get(const struct yaml_tree *map, const char *key)
{
    for (unsigned depth = 0; map && depth < DEPTH_MAX; depth++) {
        const struct yaml_tree *value = own_value(map, key);
        if (value)
            return value->kind == YAML_NOTHING ? NULL : value;
        map = own_value(map, "<<");
    }
    return NULL;
}

const char *yaml_tree_text(const struct yaml_tree *map, const char *key)
{
    const struct yaml_tree *value = yaml_tree_get(map, key);
    return value ? value->text : "";
}

static int visit_entries(struct yaml_reader *reader, yaml_entry_visitor *visit, void *context)
{
    for (;;) {
        AUTO(release) struct yaml_tree *key = NULL;
        AUTO(release) struct yaml_tree *value = NULL;
        reader->nodes = 0;
        TRY(next_event(reader));
        if (reader->event.type == YAML_MAPPING_END_EVENT)
            return 0;
        TRY(take_key(reader, 1, &key));
        TRY(next_event(reader));
        TRY(take_tree(reader, 1, &value));
        TRY(visit(context, key->text, value, reader->fault));
    }
}

int yaml_tree_read(const char *path, const char *text, yaml_entry_visitor *visit, void *context,
                   struct fault *fault)
{
    AUTO(close_reader) struct yaml_reader reader = {.path = path, .text = text, .fault = fault};
    if (!yaml_parser_initialize(&reader.parser))
        return -ENOMEM;
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, strlen(text));
    /* Files that were joined end to end are several documents, and all count. */
    do {
        TRY(next_event(&reader));
        const yaml_event_t *event = &reader.event;
        bool has_text = event->type == YAML_SCALAR_EVENT && event->data.scalar.length;
        if (event->type == YAML_MAPPING_START_EVENT)
            TRY(visit_entries(&reader, visit, context));
        else if (has_text || event->type == YAML_SEQUENCE_START_EVENT)
            return malformed(&reader, "expected a name and a colon here");
    } while (reader.event.type != YAML_STREAM_END_EVENT);
    return 0;
}
