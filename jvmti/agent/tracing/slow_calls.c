/* Logs the stack of a call that took longer than a tracer's threshold. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "jvmti/agent/names.h"
#include "jvmti/agent/tracing/tracers.h"
#include "perfmap/base/clock.h"

#define STACKS_PER_SECOND 100
#define FRAMES_MAX 1024
#define HELPER_FRAMES 2
/* The client frees what it has read, unless it is stopped. */
#define UNREAD_BYTES_MAX (16 << 20)

static bool may_take_stack(struct tracer *tracer) {
    uint64_t second = monotonic_ns() / 1000000000;
    tracer->stacks = second == tracer->second ? tracer->stacks + 1 : 1;
    tracer->second = second;
    struct stat log;
    return tracer->stacks <= STACKS_PER_SECOND && fstat(tracer->log, &log) == 0 &&
           log.st_blocks * 512 < UNREAD_BYTES_MAX;
}

static tracer_set find_audience(jint slot, uint64_t duration_ns) {
    SCOPED_TRACERS_LOCK;
    tracer_set set = 0;
    EACH_TRACER (tracer, method_slots[slot].tracers) {
        if (!tracer->request->slow_ns || duration_ns <= tracer->request->slow_ns)
            continue;
        if (may_take_stack(tracer))
            set |= tracer_bit(tracer);
        else
            method_table->slow_calls_missed[tracer - tracers]++;
    }
    return set;
}

static void deallocate(void *memory) {
    (*tracing_env)->Deallocate(tracing_env, memory);
}

static jint line_of(const jvmtiFrameInfo *frame) {
    jint count = 0;
    jvmtiLineNumberEntry *lines = NULL, best = {-1, 0};
    (*tracing_env)->GetLineNumberTable(tracing_env, frame->method, &count, &lines);
    for (jint i = 0; i < count; i++)
        if (lines[i].start_location <= frame->location &&
            lines[i].start_location > best.start_location)
            best = lines[i];
    deallocate(lines);
    return best.line_number;
}

/* As in a Java stack trace, a hidden class's frames are left out. */
static void print_frame(JNIEnv *jni, FILE *out, const jvmtiFrameInfo *frame) {
    jvmtiEnv *jvmti = tracing_env;
    jclass class = NULL;
    char *signature = NULL, *name = NULL, *file = NULL, text[JAVA_NAME_SIZE];
    if (!(*jvmti)->GetMethodDeclaringClass(jvmti, frame->method, &class) &&
        !(*jvmti)->GetClassSignature(jvmti, class, &signature, NULL) && !strchr(signature, '.') &&
        !(*jvmti)->GetMethodName(jvmti, frame->method, &name, NULL, NULL)) {
        format_method(text, sizeof text, signature, name);
        fputs(text, out);
        (*jvmti)->GetSourceFileName(jvmti, class, &file);
        format_name(text, sizeof text,
                    frame->location < 0 ? "Native Method" : file ?: "Unknown Source");
        jint line = file ? line_of(frame) : 0;
        if (line)
            fprintf(out, "(%s:%d)%c", text, line, '\0');
        else
            fprintf(out, "(%s)%c", text, '\0');
    }
    deallocate(signature);
    deallocate(name);
    deallocate(file);
    (*jni)->DeleteLocalRef(jni, class);
}

static void print_thread_and_stack(JNIEnv *jni, FILE *out) {
    jvmtiEnv *jvmti = tracing_env;
    jvmtiThreadInfo thread = {0};
    (*jvmti)->GetThreadInfo(jvmti, NULL, &thread);
    char name[JAVA_NAME_SIZE];
    format_name(name, sizeof name, thread.name ?: "");
    deallocate(thread.name);
    fwrite(name, 1, strlen(name) + 1, out);

    jint count = 0;
    jvmtiFrameInfo *frames = calloc(FRAMES_MAX, sizeof *frames);
    if (frames)
        (*jvmti)->GetStackTrace(jvmti, NULL, HELPER_FRAMES, FRAMES_MAX, frames, &count);
    for (jint i = 0; frames && i < count; i++)
        print_frame(jni, out, &frames[i]);
    if (count == FRAMES_MAX)
        fwrite("...", 1, sizeof "...", out);
    free(frames);
}

JNIEXPORT void JNICALL Java_java_lang_StubscopeProbe_slow(JNIEnv *, jclass, jint, jlong);
void JNICALL Java_java_lang_StubscopeProbe_slow(JNIEnv *jni, jclass class, jint slot,
                                                jlong duration_ns) {
    (void)class;
    tracer_set audience = find_audience(slot, (uint64_t)duration_ns);
    char *text = NULL;
    size_t size = 0;
    FILE *out = audience ? open_memstream(&text, &size) : NULL;
    if (!out)
        return;
    print_thread_and_stack(jni, out);
    if (fclose(out) == 0) {
        SCOPED_TRACERS_LOCK;
        struct method_record record = {RECORD_SLOW_CALL, .duration_ns = (uint64_t)duration_ns};
        EACH_TRACER (tracer, audience & method_slots[slot].tracers)
            tracer_append(tracer, &record, method_slots[slot].name, text, size);
    }
    free(text);
}
