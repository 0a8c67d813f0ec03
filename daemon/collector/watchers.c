#include "daemon/collector/watchers.h"

#include "daemon/collector/producer.h"
#include "daemon/items.h"

#define MAX_BACKLOG ((size_t)1 << 20)

struct watcher {
    struct watchers *watchers;
    struct request *request;
    pid_t pid;
    uint64_t dropped;
};

static void release(void *state) {
    struct watcher *watcher = state;
    g_queue_remove(&watcher->watchers->all, watcher);
    g_free(watcher);
}

static void continue_with(struct watcher *watcher, void (*produce)(struct request *, void *)) {
    request_continue(watcher->request, (struct continuation){produce, release, watcher});
}

static json_t *loss_item(pid_t pid, uint64_t count) {
    return json_pack("{ss si sI}", "event", "lost", "pid", pid, "count", (json_int_t)count);
}

static void report_dropped(struct request *request, void *state) {
    struct watcher *watcher = state;
    reply_item(request, loss_item(watcher->pid, watcher->dropped));
    watcher->dropped = 0;
    continue_with(watcher, NULL);
}

/* Whether to send it `count` events now. If it is too far behind, they count as dropped. */
static bool accepts(struct watcher *watcher, const struct producer_identity *producer,
                    uint64_t count) {
    if ((watcher->pid && watcher->pid != producer->pid) ||
        !may_see(request_user(watcher->request), producer))
        return false;
    if (!watcher->dropped && reply_backlog(watcher->request) < MAX_BACKLOG)
        return true;
    if (!watcher->dropped)
        continue_with(watcher, report_dropped);
    watcher->dropped += count;
    return false;
}

static json_t *event_item(const struct code_event_record *event) {
    g_autofree char *symbol = g_strndup(code_event_name(event), event->name_length);
    return json_pack("{ss si so so sI sI}", "event",
                     event->type == CODE_EVENT_LOAD ? "load" : "unload", "pid", event->producer.pid,
                     "symbol", json_text(symbol), "address", json_hex(event->address), "size",
                     (json_int_t)event->size, "time", (json_int_t)event->kernel_ns);
}

void watchers_send_event(struct watchers *watchers, const struct code_event_record *event) {
    json_auto_t *item = NULL;
    for (const GList *link = watchers->all.head; link; link = link->next) {
        struct watcher *watcher = link->data;
        if (!accepts(watcher, &event->producer, 1))
            continue;
        if (!item)
            item = event_item(event);
        reply_item(watcher->request, json_incref(item));
    }
}

void watchers_send_loss(struct watchers *watchers, const struct code_event_loss *loss) {
    for (const GList *link = watchers->all.head; link; link = link->next) {
        struct watcher *watcher = link->data;
        if (accepts(watcher, &loss->producer, loss->count))
            reply_item(watcher->request, loss_item(loss->producer.pid, loss->count));
    }
}

void watchers_add(struct watchers *watchers, struct request *request, pid_t pid) {
    unsigned count = 0;
    for (const GList *link = watchers->all.head; link; link = link->next)
        count += request_user(((struct watcher *)link->data)->request) == request_user(request);
    if (count >= MAX_WATCHERS_PER_USER) {
        reply_error(request, DAEMON_ERROR_BUSY,
                    "you have %d watches open, which is the limit; end one", MAX_WATCHERS_PER_USER);
        return;
    }
    struct watcher *watcher = g_new(struct watcher, 1);
    *watcher = (struct watcher){.watchers = watchers, .request = request, .pid = pid};
    g_queue_push_tail(&watchers->all, watcher);
    continue_with(watcher, NULL);
    reply_item(request, json_pack("{ss}", "event", "ready"));
}
