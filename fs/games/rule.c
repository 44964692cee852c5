#include "fs/games/rule.h"

void rule_free(struct rule *rule)
{
    texts_free(&rule->patterns);
    texts_free(&rule->any_case_patterns);
    texts_free(&rule->excluded);
}

const char *rule_pattern(const struct rule *rule, size_t index, bool *any_case)
{
    *any_case = index >= rule->patterns.count;
    if (*any_case)
        return rule->any_case_patterns.items[index - rule->patterns.count];
    return rule->patterns.items[index];
}

json_t *rule_to_json(const struct rule *rule)
{
    return json_pack("{so so so}", "patterns", texts_to_json(&rule->patterns), "any_case_patterns",
                     texts_to_json(&rule->any_case_patterns), "excluded",
                     texts_to_json(&rule->excluded));
}

int rule_from_json(const json_t *json, struct rule *rule)
{
    TRY(texts_from_json(&rule->patterns, json_object_get(json, "patterns")));
    TRY(texts_from_json(&rule->any_case_patterns, json_object_get(json, "any_case_patterns")));
    return texts_from_json(&rule->excluded, json_object_get(json, "excluded"));
}
