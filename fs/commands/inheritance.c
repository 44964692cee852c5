#include "fs/commands/inheritance.h"

#include "fs/cli/fields.h"
#include "fs/cli/terminal.h"
#include "fs/text/json_text.h"

void inheritance_print(const json_t *result, const char *lead)
{
    json_for_each (heir, json_object_get(result, "inherited"))
        say("%shistory stays with a name, so '%s' has %s from before its directory was made anew. "
            "If it is a new world, 'tractfs forget --inherited' with its path drops those",
            lead, text_of(heir, "save"),
            counted(number_of(heir, "checkpoints"), "checkpoint").text);
}
