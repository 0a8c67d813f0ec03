/*
 * Reads V8's objects. That is safe only while V8 reports new code: it does so on the isolate's own
 * thread, with collections forbidden. Only tagged fields of objects of a checked type are followed.
 * Each call accepts an object that is absent, and then gives nothing.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A tagged word: a small integer or a pointer. 0 stands for an absent object. */
typedef uintptr_t tagged;

struct bytes {
    const uint8_t *start, *end;
};

/* The word if it points to an object of that type; else 0. */
tagged heap_cast(tagged word, int type);
tagged heap_field(tagged object, int offset, int type);
int32_t heap_integer(tagged object, int offset);
/* In UTF-16 units; 0 if the field holds no string. */
size_t heap_string_length(tagged object, int offset);

size_t heap_array_length(tagged array);
const tagged *heap_array_start(tagged array);
/* 0 past the end. */
tagged heap_element(tagged array, size_t index);
/* Empty unless the word points to an array of bytes. */
struct bytes heap_bytes(tagged word);
struct bytes heap_instructions(tagged bytecode);
tagged heap_word(tagged object, int offset);

/* The objects behind the addresses of an event. `function` is the event's. */
tagged heap_bytecode_at(const uint8_t *start);
tagged heap_code_at(const uint8_t *start, tagged function);

tagged heap_bytecode_of(tagged function);
