#include <stdio.h>
#include <tractfs.h>

int main(int argc, char **argv)
{
    tractfs_store *store = NULL;
    tractfs_game *game = NULL;
    tractfs_list *slots = NULL;
    char text[16] = "";
    int failed = tractfs_open(argc > 1 ? argv[1] : "", NULL, &store) ||
                 tractfs_open_game(store, "world", &game) ||
                 tractfs_put(game, "maps/3_4", "meadow", 6) ||
                 tractfs_save(game, "Before the boss", NULL) || tractfs_list_slots(game, &slots) ||
                 tractfs_load(game, tractfs_list_item(slots, 0)->name) ||
                 tractfs_read(game, "maps/3_4", 0, text, sizeof text - 1, NULL);
    puts(failed ? tractfs_message() : text);
    tractfs_free(slots);
    return tractfs_close(store) || failed;
}
