#include "perfmap/base/name_text.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef int8_t bytes16 __attribute__((vector_size(16)));

/* Bytes from 0x80 are negative. */
static bytes16 copy_and_flag(char *out, const char *name) {
    bytes16 bytes;
    memcpy(&bytes, name, sizeof bytes);
    memcpy(out, &bytes, sizeof bytes);
    return (bytes < ' ') | (bytes == 0x7f) | (bytes == '\\');
}

static bool is_plain(char byte) {
    return (uint8_t)byte >= ' ' && (uint8_t)byte < 0x7f && byte != '\\';
}

static bool copy_if_plain(char *out, const char *name, size_t length) {
    if (length < sizeof(bytes16)) {
        bool plain = true;
        for (size_t i = 0; i < length; i++)
            plain &= is_plain(out[i] = name[i]);
        return plain;
    }
    size_t last = length - sizeof(bytes16);
    bytes16 flagged = copy_and_flag(out + last, name + last);
    for (size_t i = 0; i < last; i += sizeof(bytes16))
        flagged |= copy_and_flag(out + i, name + i);
    uint64_t halves[2];
    memcpy(halves, &flagged, sizeof halves);
    return !(halves[0] | halves[1]);
}

/* The length of the multi-byte character here, or 0 if it must be escaped. */
static size_t printable_utf8(const uint8_t *bytes, size_t left) {
    static const uint32_t smallest[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (i >= left || (bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code < 0xe000;
    bool separator = code == 0x2028 || code == 0x2029;
    bool reorders_text = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    bool forbidden_in_xml = (code | 1) == 0xffff;
    bool valid = code >= smallest[length] && code <= 0x10ffff && !surrogate;
    return valid && !separator && !reorders_text && !forbidden_in_xml ? length : 0;
}

/* Readers trim spaces, and would take a backslash and an x for an escape. */
static bool is_ambiguous(const char *name, size_t at, size_t length) {
    bool is_last = at + 1 == length;
    if (name[at] == ' ')
        return at == 0 || is_last;
    return name[at] == '\\' && !is_last && name[at + 1] == 'x';
}

static size_t bytes_to_keep(const char *name, size_t at, size_t length) {
    if (is_plain(name[at]) || name[at] == '\\')
        return 1;
    return printable_utf8((const uint8_t *)name + at, length - at);
}

static char *escape(char *out, const char *name, size_t length, bool reversibly) {
    for (size_t at = 0; at < length;) {
        size_t keep =
            reversibly && is_ambiguous(name, at, length) ? 0 : bytes_to_keep(name, at, length);
        if (keep) {
            out = mempcpy(out, name + at, keep);
            at += keep;
        } else {
            uint8_t byte = (uint8_t)name[at++];
            *out++ = '\\';
            *out++ = 'x';
            *out++ = "0123456789abcdef"[byte >> 4];
            *out++ = "0123456789abcdef"[byte & 15];
        }
    }
    return out;
}

char *pm_printable_text(char *out, const char *bytes, size_t length) {
    return copy_if_plain(out, bytes, length) ? out + length : escape(out, bytes, length, false);
}

char *pm_name_text(char *out, const char *name, size_t length) {
    if (length && copy_if_plain(out, name, length) && name[0] != ' ' && name[length - 1] != ' ')
        return out + length;
    return escape(out, name, length, true);
}
