/* cc quickstart.c $(pkg-config --cflags --libs tractfs) && ./a.out STORE */
#include <stdio.h>
#include <tractfs.h>

int main(int argc, char **argv)
{
    tractfs_store *store;
    tractfs_game *game;
    tractfs_list *slots;
    char text[16] = "";
    if (tractfs_open(argc > 1 ? argv[1] : "", NULL, &store) ||
        tractfs_open_game(store, "world", &game) || tractfs_put(game, "maps/3_4", "meadow", 6) ||
        tractfs_save(game, "Before the boss", NULL) || tractfs_list_slots(game, &slots) ||
        tractfs_load(game, tractfs_list_item(slots, 0)->name) ||
        tractfs_read(game, "maps/3_4", 0, text, sizeof text - 1, NULL))
        return puts(tractfs_message()), 1;
    printf("%s: %s\n", tractfs_list_item(slots, 0)->name, text);
    tractfs_free(slots);
    return tractfs_close(store);
}
