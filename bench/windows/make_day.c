/* Usage: make-day FOLDER <PPROF. Deals a recording's samples out to a day's windows, as many to
 * each as two busy processors give at 19 Hz. Each time that they run out, the threads get new names
 * and ids, so that no stack is saved by being repeated. */
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "profile/formats/pprof/pprof.h"
#include "profile/report/writers.h"
#include "profile/windows/folder.h"

#define WINDOWS 1440
#define WINDOW_NS (60 * NS_PER_SECOND)
#define FREQUENCY 19
#define SAMPLES (2 * 60 * FREQUENCY)
#define FIRST_MIDNIGHT (1800057600 * NS_PER_SECOND)

static void rename_threads(struct profile *profile, unsigned lap) {
    for (function_id id = 0; id < profile->functions->len; id++) {
        const struct function *function = profile_function(profile, id);
        g_autofree char *name =
            g_strdup_printf("%.*s~%u", (int)strcspn(function->name, "~"), function->name, lap);
        if (function->kind == FRAME_THREAD)
            profile_rename_function(profile, id, name);
    }
}

int main(int count, char **arguments) {
    g_autoptr(Profile) profile = profile_new();
    if (count != 2 || !pprof_read(stdin, "the recording", NULL, profile, NULL))
        return 1;
    profile_drop_addresses(profile);
    g_autoptr(GArray) all = g_array_copy(profile->samples);
    struct profile_info *info = &profile->info;
    info->is_windowed = true;
    info->sample_ns = NS_PER_SECOND / FREQUENCY;
    info->duration_ns = WINDOW_NS;
    info->lost_samples = 0;
    pid_t child = fork(); /* each writes every second window */
    for (uint64_t i = 0, dealt = 0, lap = 0; i < WINDOWS; i++) {
        if (dealt / all->len > lap)
            rename_threads(profile, (unsigned)++lap);
        info->start_time = info->start_unix_ns = FIRST_MIDNIGHT + i * WINDOW_NS;
        g_array_set_size(profile->samples, 0);
        g_hash_table_remove_all(profile->process_names);
        for (uint64_t k = 0; k < SAMPLES; k++, dealt++) {
            /* A prime step, as the recording is in the order of its stacks. */
            struct profile_sample sample =
                g_array_index(all, struct profile_sample, dealt * 1000003 % all->len);
            sample.time = info->start_time + k * WINDOW_NS / SAMPLES;
            sample.pid += (pid_t)lap * 100000;
            sample.tid += (pid_t)lap * 100000;
            profile_name_process(profile, sample.pid, profile_labels(profile, &sample).name);
            profile_add_sample(profile, sample);
        }
        if (i % 2 == (child == 0))
            continue;
        struct window window = window_between(info->start_time, info->start_time + WINDOW_NS);
        g_autofree char *path = g_build_filename(arguments[1], window.name, NULL);
        FILE *out = fopen(path, "w");
        if (!out)
            return 1;
        write_pprof(out, profile, NULL);
        fclose(out);
    }
    int status = 0;
    return child && (wait(&status) < 0 || status);
}
