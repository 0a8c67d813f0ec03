/* The page: a template from page/, with the data deflated and in Base64. So no text of the user's
 * is ever parsed as markup. */
#include <libdeflate.h>
#include <string.h>

#include "profile/report/page_data.h"
#include "profile/report/writers.h"

#define DATA_PLACE "/* DATA */"
/* The higher level takes twice as long to save 5%, which matters only in a large page. */
#define LARGE_DATA (16 << 20)
#define DEFLATE_LEVEL(size) ((size) > LARGE_DATA ? 5 : 1)

static const unsigned char template[] = {
#include "page.inc"
    0};

void write_html(FILE *out, const struct profile *profile, const struct profile *base) {
    g_autoptr(GString) data = page_data(profile, base);
    struct libdeflate_compressor *compressor =
        libdeflate_alloc_compressor(DEFLATE_LEVEL(data->len));
    if (!compressor)
        g_error("out of memory");
    size_t size = libdeflate_zlib_compress_bound(compressor, data->len);
    g_autofree guchar *deflated = g_malloc(size);
    size = libdeflate_zlib_compress(compressor, data->str, data->len, deflated, size);
    libdeflate_free_compressor(compressor);
    g_autofree char *text = g_base64_encode(deflated, size);

    const char *page = (const char *)template, *place = strstr(page, DATA_PLACE);
    fwrite(page, 1, (size_t)(place - page), out);
    fputs(text, out);
    fputs(place + strlen(DATA_PLACE), out);
}
