/* The first byte picks how the rest is read: as a whole perf.data, as the records behind a sound
 * header, or as the text of our `perf script`. Nothing is named, so no made-up path is opened. */
#include "tests/record/made_up_file.h"
#include "tests/support/fuzz.h"

enum reading {
    AS_FILE,
    AS_RECORDS,
    AS_SCRIPT,
    READINGS
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2)
        return 0;
    enum reading reading = data[0] % READINGS;
    uint64_t fields = PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER;
    g_autoptr(GByteArray) bytes = begin_file(fields, data[0] / READINGS);
    if (reading == AS_FILE)
        g_byte_array_set_size(bytes, sizeof "PERFILE2" - 1);
    if (reading != AS_SCRIPT)
        g_byte_array_append(bytes, data + 1, (guint)size - 1);

    int fd = descriptor_with(bytes->data, bytes->len);
    g_autoptr(PerfFile) file = perf_file_new(fd, "fuzz");
    const char *foreign;
    if (perf_file_read_header(file, NULL) && perf_file_read_records(file, &foreign, NULL) &&
        reading == AS_SCRIPT) {
        FILE *text = fmemopen((void *)(data + 1), size - 1, "r");
        perf_file_read_script(file, text, NULL);
        fclose(text);
    }
    close(fd);
    return 0;
}
