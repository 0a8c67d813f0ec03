#include "profile/report/pprof/encoder.h"

#include <string.h>

#include "base/text.h"

enum {
    CHUNK_BYTES = 1 << 16,
    GZIP_WINDOW_BITS = 15 + 16,
};

void encoder_begin(struct encoder *encoder, FILE *out) {
    *encoder = (struct encoder){
        .out = out,
        .profile = g_string_new(NULL),
        .message = g_string_new(NULL),
        .inner = g_string_new(NULL),
        .strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    if (deflateInit2(&encoder->gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
    encoder_string(encoder, "");
}

static void compress_pending(struct encoder *encoder, int flush) {
    encoder->gzip.next_in = (Bytef *)encoder->profile->str;
    encoder->gzip.avail_in = (uInt)encoder->profile->len;
    do {
        Bytef chunk[CHUNK_BYTES];
        encoder->gzip.next_out = chunk;
        encoder->gzip.avail_out = sizeof chunk;
        deflate(&encoder->gzip, flush);
        fwrite(chunk, 1, sizeof chunk - encoder->gzip.avail_out, encoder->out);
    } while (encoder->gzip.avail_out == 0);
    encoder->gzip.next_out = NULL;
    g_string_truncate(encoder->profile, 0);
}

void encoder_finish(struct encoder *encoder) {
    compress_pending(encoder, Z_FINISH);
    deflateEnd(&encoder->gzip);
    g_string_free(encoder->profile, TRUE);
    g_string_free(encoder->message, TRUE);
    g_string_free(encoder->inner, TRUE);
    g_hash_table_unref(encoder->strings);
}

uint64_t encoder_string(struct encoder *encoder, const char *text) {
    gpointer known = NULL;
    if (!text || g_hash_table_lookup_extended(encoder->strings, text, NULL, &known))
        return GPOINTER_TO_UINT(known);
    guint index = g_hash_table_size(encoder->strings);
    g_hash_table_insert(encoder->strings, g_strdup(text), GUINT_TO_POINTER(index));
    g_autofree char *utf8 = printable(text);
    wire_put_bytes(encoder->profile, PROFILE_STRING_TABLE, utf8, strlen(utf8));
    return index;
}

void put_number(struct encoder *encoder, enum pprof_field field, uint64_t value) {
    wire_put_number(encoder->message, field, value);
}

void put_text(struct encoder *encoder, enum pprof_field field, const char *text) {
    put_number(encoder, field, encoder_string(encoder, text));
}

void end_inner(struct encoder *encoder, enum pprof_field field) {
    wire_put_message(encoder->message, field, encoder->inner);
}

void end_message(struct encoder *encoder, enum pprof_field field) {
    wire_put_message(encoder->profile, field, encoder->message);
    if (encoder->profile->len >= CHUNK_BYTES)
        compress_pending(encoder, Z_NO_FLUSH);
}

void put_label(struct encoder *encoder, const char *key, const char *text, pid_t number) {
    if (!text && !number)
        return;
    wire_put_number(encoder->inner, LABEL_KEY, encoder_string(encoder, key));
    wire_put_number(encoder->inner, LABEL_STR, encoder_string(encoder, text));
    wire_put_number(encoder->inner, LABEL_NUM, (uint64_t)number);
    end_inner(encoder, SAMPLE_LABEL);
}

void put_value_type(struct encoder *encoder, enum pprof_field field, const char *type,
                    const char *unit) {
    put_text(encoder, VALUE_TYPE_TYPE, type);
    put_text(encoder, VALUE_TYPE_UNIT, unit);
    end_message(encoder, field);
}
