/* What a 32-bit program gets in place of the loader: a library that does nothing. */
typedef int nothing;
