/* Mono moves a file by linking it and unlinking the old name, and copies it if the link fails. A
 * link does fail here while the file is open for writing, and the game's later writes would then go
 * to a file with no name. So an unlink that follows a refused link and an exact copy becomes a
 * rename. */
#include <stdio.h>

#include "core/live/names.h"

void moves_note_refused_link(struct node *source, const struct node *directory, const char *name)
{
    struct save *save = node_save(source);
    if (save && save == node_save(directory))
        live_save(save)->refused_link = (struct refused_link){
            .source = source->entry.id, .path = name_path_hash(directory, name)};
}

static struct area *open_area_with_id(const struct node *neighbour, uint64_t id)
{
    list_for_each (link, &neighbour->store->areas) {
        struct area *area = list_item(link, struct area, link);
        if (area->writers && area->node->tree == neighbour->tree && area->node->entry.id == id)
            return area;
    }
    return NULL;
}

void moves_note_creation(struct node *node)
{
    struct refused_link *refused = &live_save(node_save(node))->refused_link;
    if (!refused->source || refused->path != node_path_hash(node))
        return;
    struct area *source = open_area_with_id(node, refused->source);
    *refused = (struct refused_link){0};
    if (!source)
        return;
    area_forget_copy(source);
    source->copy = node;
    node->references++;
    node->provisional = true;
}

static int is_exact_copy(struct node *node, struct node *copy)
{
    if (node_save(copy) != node_save(node) || (copy->area && copy->area->writers))
        return 0;
    struct entry original, copied;
    TRY(node_current(node, &original));
    TRY(node_current(copy, &copied));
    return live_same_bytes(node->store, original.content, copied.content);
}

int moves_finish(struct node *node)
{
    struct node *copy = node->area ? node->area->copy : NULL;
    int is_move = copy ? is_exact_copy(node, copy) : 0;
    if (is_move <= 0)
        return unless_damage(is_move);
    char from[NAME_SIZE], to[NAME_SIZE];
    snprintf(from, sizeof from, "%s", node->name);
    snprintf(to, sizeof to, "%s", copy->name);
    AUTO_NODE struct node *directory = copy->parent;
    directory->references++;
    TRY(name_move(node->parent, from, directory, to, 0));
    area_forget_copy(node->area);
    live_tell_name(directory, to);
    return 1;
}
