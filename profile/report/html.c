/* The page: a template from page/, with the data deflated and in Base64. So no text of the user's
 * is ever parsed as markup. */
#include <string.h>
#include <zlib.h>

#include "profile/report/page_data.h"
#include "profile/report/writers.h"

#define DATA_PLACE "/* DATA */"
/* Higher levels take three times as long, to save a tenth. */
#define DEFLATE_LEVEL 2

static const unsigned char template[] = {
#include "page.inc"
    0};

void write_html(FILE *out, const struct profile *profile, const struct profile *base) {
    g_autoptr(GString) data = page_data(profile, base);
    uLongf size = compressBound(data->len);
    g_autofree Bytef *deflated = g_malloc(size);
    if (compress2(deflated, &size, (const Bytef *)data->str, data->len, DEFLATE_LEVEL) != Z_OK)
        g_error("out of memory");
    g_autofree char *text = g_base64_encode(deflated, size);

    const char *page = (const char *)template, *place = strstr(page, DATA_PLACE);
    fwrite(page, 1, (size_t)(place - page), out);
    fputs(text, out);
    fputs(place + strlen(DATA_PLACE), out);
}
