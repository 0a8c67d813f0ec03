/*
 * A pattern for Java methods is CLASS.METHOD, or CLASS.METHOD(TYPE, ...) for one overload. Each
 * part may have * and ?. A class or a type may lack leading parts of its package.
 */
#pragma once

#include <stdbool.h>

/* Other patterns match no method. */
bool is_method_pattern(const char *pattern);

bool method_pattern_matches_class(const char *pattern, const char *class_name);

/* `method` is as "com.shop.Cart.add(java.lang.String, long)". */
bool method_pattern_matches(const char *pattern, const char *method);
