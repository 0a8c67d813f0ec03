#include "jvmti/agent/tracing/tracing.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "jvmti/agent/messages.h"
#include "jvmti/agent/tracing/helpers.h"
#include "jvmti/agent/tracing/hot_swaps.h"
#include "jvmti/agent/tracing/loaded_classes.h"
#include "jvmti/agent/tracing/points.h"
#include "jvmti/agent/tracing/rewriting.h"

#define OLDEST_JDK 11
#define PATIENCE_SECONDS 30
#define NOT_RESTORED                                                                              \
    "the JVM did not restore some classes, perhaps for lack of memory; 'stubscope detach' tries " \
    "again"

static JavaVM *jvm;
/* A thread in the main group would change what Thread.activeCount tells the program. */
static jthreadGroup system_group;

/* Held while a tracer starts or ends, and taken before the tracers' lock. */
static pthread_mutex_t changing = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_ended = PTHREAD_COND_INITIALIZER;
static tracer_set connected;

static JNIEnv *current_jni(void) {
    JNIEnv *jni = NULL;
    (*jvm)->GetEnv(jvm, (void **)&jni, JNI_VERSION_1_6);
    return jni;
}

static bool open_environment(JavaVM *vm) {
    jvm = vm;
    jvmtiEnv *jvmti;
    jint version = 0, group_count;
    if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_1) != JNI_OK) {
        log_message("this JVM has no JVMTI, so its methods cannot be traced");
        return false;
    }
    (*jvmti)->GetVersionNumber(jvmti, &version);
    jdk_version = (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR;
    const jvmtiCapabilities capabilities = {
        .can_retransform_classes = 1, .can_get_source_file_name = 1, .can_get_line_numbers = 1};
    const jvmtiEventCallbacks callbacks = {.ClassFileLoadHook = on_class_file,
                                           .ClassPrepare = on_class_linked};
    jthreadGroup *groups;
    if (jdk_version < OLDEST_JDK || (*jvmti)->AddCapabilities(jvmti, &capabilities) ||
        (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) ||
        (*jvmti)->GetTopThreadGroups(jvmti, &group_count, &groups)) {
        log_message("tracing Java methods needs JDK %d or later, which can retransform classes",
                    OLDEST_JDK);
        (*jvmti)->DisposeEnvironment(jvmti);
        return false;
    }
    JNIEnv *jni = current_jni();
    system_group = (*jni)->NewGlobalRef(jni, groups[0]);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)groups);
    tracing_env = jvmti;
    (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_CLASS_PREPARE, NULL);
    hot_swaps_watch(vm);
    return true;
}

/* While the JVM must show us class files, it reads those that its CDS archive would spare it. */
static void update_events(void) {
    bool is_needed;
    {
        SCOPED_TRACERS_LOCK;
        is_needed = active_tracers || points_exist() || rewrites_exist();
    }
    (*tracing_env)
        ->SetEventNotificationMode(tracing_env, is_needed ? JVMTI_ENABLE : JVMTI_DISABLE,
                                   JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, NULL);
}

static bool read_request(const struct tracer *tracer) {
    struct method_request *request = tracer->request;
    return recv(tracer->socket, request, sizeof *request, MSG_WAITALL) == sizeof *request &&
           request->version == METHOD_PROTOCOL_VERSION && request->mode <= METHODS_PROBE &&
           !request->patterns[METHOD_PATTERNS_SIZE - 2] &&
           !request->patterns[METHOD_PATTERNS_SIZE - 1];
}

static int open_table(void) {
    SCOPED_TRACERS_LOCK;
    return method_table_open();
}

static enum method_outcome start(JNIEnv *jni, struct tracer *tracer) {
    tracer->log = memfd_create("stubscope-log", MFD_CLOEXEC);
    if (open_table() < 0 || tracer->log < 0 || !jni)
        return OUTCOME_NO_RESOURCES;
    if (!helpers_open(jni))
        return OUTCOME_NO_HELPERS;
    {
        SCOPED_TRACERS_LOCK;
        method_table->slow_calls_missed[tracer - tracers] = 0;
        active_tracers |= tracer_bit(tracer);
    }
    update_events();
    return loaded_classes_rewrite(jni, tracer) ? OUTCOME_STARTED : OUTCOME_TOO_MANY_METHODS;
}

static void reply(const struct tracer *tracer, enum method_outcome outcome) {
    const int fds[] = {outcome == OUTCOME_STARTED ? open_table() : -1, tracer->log};
    struct method_reply answer = {outcome, (uint32_t)(tracer - tracers)};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fds)] = {0};
    *(struct cmsghdr *)control = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof fds), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA((struct cmsghdr *)control), fds, sizeof fds);
    const struct msghdr message = {
        .msg_iov = &(struct iovec){&answer, sizeof answer},
        .msg_iovlen = 1,
        .msg_control = control,
        .msg_controllen = outcome == OUTCOME_STARTED ? sizeof control : 0,
    };
    sendmsg(tracer->socket, &message, MSG_NOSIGNAL);
}

static void end(JNIEnv *jni, const struct tracer *tracer) {
    bool leaves_points;
    {
        SCOPED_TRACERS_LOCK;
        if (!(active_tracers & tracer_bit(tracer)))
            return;
        leaves_points = tracers_in_mode(METHODS_PROBE) & tracer_bit(tracer);
        tracer_deactivate(tracer);
        outdate_rewrites(tracer_bit(tracer), leaves_points ? KEPT_POINTS : OUTDATED);
    }
    if (!leaves_points && !loaded_classes_restore(jni))
        tracer_report_problem(tracer, NOT_RESTORED);
    update_events();
}

static void disconnect(struct tracer *tracer) {
    connected &= ~tracer_bit(tracer);
    if (!connected) {
        SCOPED_TRACERS_LOCK;
        method_table_close();
    }
    close(tracer->log);
    close(tracer->socket);
    free(tracer->request);
    pthread_cond_broadcast(&has_ended);
}

static void *serve(void *argument) {
    struct tracer *tracer = argument;
    bool is_understood = read_request(tracer);
    JNIEnv *jni = NULL;
    JavaVMAttachArgs thread = {JNI_VERSION_1_6, (char *)"Stubscope Tracer", system_group};
    (*jvm)->AttachCurrentThreadAsDaemon(jvm, (void **)&jni, &thread);

    pthread_mutex_lock(&changing);
    enum method_outcome outcome = is_understood ? start(jni, tracer) : OUTCOME_OTHER_VERSION;
    reply(tracer, outcome);
    pthread_mutex_unlock(&changing);

    while (outcome == OUTCOME_STARTED && recv(tracer->socket, &(char){0}, 1, 0) < 0 &&
           errno == EINTR)
        continue;

    pthread_mutex_lock(&changing);
    end(jni, tracer);
    if (jni)
        (*jvm)->DetachCurrentThread(jvm);
    disconnect(tracer);
    pthread_mutex_unlock(&changing);
    return NULL;
}

/* Gives 0 or an errno. */
static int begin_serving(struct tracer *tracer, const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    strncpy(address.sun_path, path, sizeof address.sun_path - 1);
    *tracer = (struct tracer){malloc(sizeof *tracer->request),
                              socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), .log = -1};
    connected |= tracer_bit(tracer);
    if (!tracer->request || tracer->socket < 0 ||
        connect(tracer->socket, (struct sockaddr *)&address, sizeof address) != 0)
        return errno;
    pthread_t thread;
    return pthread_create(&thread, NULL, serve, tracer) ?: pthread_detach(thread);
}

bool tracing_connect(JavaVM *vm, const char *path) {
    if (!tracing_env && !open_environment(vm))
        return false;
    pthread_mutex_lock(&changing);
    int index = __builtin_ctz(~connected);
    int error = index < METHOD_TRACERS_MAX ? begin_serving(&tracers[index], path) : 0;
    if (error)
        disconnect(&tracers[index]);
    pthread_mutex_unlock(&changing);
    if (index >= METHOD_TRACERS_MAX)
        log_message("it has %d traces already; end one first", METHOD_TRACERS_MAX);
    if (error)
        log_message("the agent cannot serve the trace: %s", strerror(error));
    return index < METHOD_TRACERS_MAX && !error;
}

bool tracing_stop(void) {
    struct timespec deadline = {time(NULL) + PATIENCE_SECONDS, 0};
    pthread_mutex_lock(&changing);
    EACH_TRACER (tracer, connected)
        shutdown(tracer->socket, SHUT_RD);
    while (connected && pthread_cond_timedwait(&has_ended, &changing, &deadline) == 0)
        continue;
    bool is_stopped = !connected, has_rewrites;
    {
        SCOPED_TRACERS_LOCK;
        has_rewrites = points_exist() || rewrites_exist();
        points_remove_all();
        tracers_ended++;
        outdate_rewrites(KEPT_POINTS, OUTDATED);
    }
    if (has_rewrites) {
        is_stopped &= loaded_classes_restore(current_jni());
        update_events();
    }
    pthread_mutex_unlock(&changing);
    if (!is_stopped)
        log_message(NOT_RESTORED);
    return is_stopped;
}
