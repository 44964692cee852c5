/* Comparing names whatever their letter case. They are read as UTF-8 in every locale, and a byte
 * that is not UTF-8 equals only itself. */
#ifndef TRACTFS_LETTER_CASE_H
#define TRACTFS_LETTER_CASE_H

#include <stdbool.h>

bool begins_in_any_case(const char *text, const char *beginning);
bool equal_in_any_case(const char *a, const char *b);

#endif
