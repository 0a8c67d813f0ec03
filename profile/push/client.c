#include "profile/push/client.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

/* Not the older /ingest, which answers 422 alike for a bad profile and for its store being down. */
#define PUSH_PATH "/push.v1.PusherService/Push"
#define CONNECT_SECONDS 10L
#define POST_SECONDS 60L
#define POLL_MS 200
#define MAX_TENANT_BYTES 150
#define MAX_CREDENTIALS_BYTES 16384
#define MAX_ANSWER_BYTES 4096

/* libcurl brings some thirty libraries, which every other command would wait for at its start. */
/* clang-format off */
#define CURL_FUNCTIONS(X)                                                                    \
    X(easy_init) X(easy_setopt) X(easy_duphandle) X(easy_getinfo) X(easy_strerror)           \
    X(easy_cleanup) X(multi_init) X(multi_add_handle) X(multi_perform) X(multi_poll)         \
    X(multi_info_read) X(multi_remove_handle) X(multi_cleanup) X(slist_append)               \
    X(slist_free_all) X(url) X(url_set) X(url_get) X(url_cleanup) X(free)
/* clang-format on */
#define DECLARE(name) typeof(curl_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
static struct { CURL_FUNCTIONS(DECLARE) } curl;

static bool load_curl(GError **error) {
    void *library = dlopen("libcurl.so.4", RTLD_NOW);
#define FIND(name) &&(curl.name = (typeof(curl.name))dlsym(library, "curl_" #name))
    if (library CURL_FUNCTIONS(FIND))
        return true;
    return fail_with(error, ERROR_SYSTEM, "--push needs libcurl: %s", dlerror());
}

struct client {
    const struct push_options *options;
    _Atomic int64_t *deadline;
    CURL *handle; /* each post is a copy of it */
    CURLM *posts; /* made late, since a recorded command would inherit its sockets */
    char *url;
};

struct post {
    CURL *handle;
    CURLcode result;
    GString *answer;
    char failure[CURL_ERROR_SIZE];
};

/* The value of the header Authorization. No message quotes the file's text. */
static char *read_credentials(const char *path, GError **error) {
    int fd = open_regular_file(AT_FDCWD, path, NULL, error);
    if (fd < 0)
        return NULL;
    char text[MAX_CREDENTIALS_BYTES + 2] = {0};
    ssize_t size = read(fd, text, MAX_CREDENTIALS_BYTES + 1);
    const char *fault = size < 0                       ? g_strerror(errno)
                        : size > MAX_CREDENTIALS_BYTES ? "it is over 16 KiB"
                        : strlen(text) != (size_t)size ? "save it as UTF-8"
                                                       : NULL;
    close(fd);
    char *line = text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    g_strstrip(line);
    bool is_token = !strchr(line, ':');
    if (!fault && (!*line || strpbrk(line, is_token ? "\r\n\t " : "\r\n")))
        fault = "it must be one line, USER:PASSWORD or a token";
    if (fault) {
        fail_with(error, ERROR_MALFORMED, "cannot use the credentials in %s: %s", path, fault);
        return NULL;
    }
    g_autofree char *basic = g_base64_encode((const guchar *)line, strlen(line));
    return is_token ? g_strconcat("Bearer ", line, NULL) : g_strconcat("Basic ", basic, NULL);
}

static char *part_of(CURLU *url, CURLUPart part) {
    char *text = NULL;
    curl.url_get(url, part, &text, 0);
    char *copy = g_strdup(text);
    curl.free(text);
    return copy;
}

static bool is_loopback(const char *host) {
    struct in_addr address;
    return g_ascii_strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0 ||
           (inet_pton(AF_INET, host, &address) == 1 &&
            ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

/* Returns what is wrong, without quoting the URL, which may hold a password. */
static const char *set_url(struct client *client) {
    const struct push_options *options = client->options;
    CURLU *url = curl.url();
    bool is_valid = curl.url_set(url, CURLUPART_URL, options->url, 0) == CURLUE_OK;
    g_autofree char *scheme = part_of(url, CURLUPART_SCHEME), *host = part_of(url, CURLUPART_HOST);
    g_autofree char *user = part_of(url, CURLUPART_USER), *base = part_of(url, CURLUPART_URL);
    curl.url_cleanup(url);
    bool has_tls = g_strcmp0(scheme, "https") == 0;
    if (!is_valid || !host || !base || (!has_tls && g_strcmp0(scheme, "http") != 0) ||
        strpbrk(options->url, "?#"))
        return "--push takes a server's address, such as https://HOST:4040, with no query";
    if (user)
        return "other users can read a password in a URL: put it into a file, for "
               "--push-credentials";
    if (!has_tls && options->ca_file)
        return "--push-ca needs an https:// URL";
    if (!has_tls && options->credentials_file && !is_loopback(host))
        return "--push-credentials needs an https:// URL, or they would travel in the clear";
    if (is_loopback(host))
        curl.easy_setopt(client->handle, CURLOPT_NOPROXY, "*");
    curl.easy_setopt(client->handle, CURLOPT_PIPEWAIT,
                     (long)has_tls); /* HTTP/2 needs one handshake */
    cut_suffix(base, "/");
    cut_suffix(base, PUSH_PATH);
    client->url = g_strconcat(base, PUSH_PATH, NULL);
    curl.easy_setopt(client->handle, CURLOPT_URL, client->url);
    return NULL;
}

static bool is_tenant(const char *text) {
    size_t length = strlen(text);
    return length > 0 && length <= MAX_TENANT_BYTES && strcmp(text, ".") != 0 &&
           strcmp(text, "..") != 0 &&
           strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "!-_.*'()") == length;
}

static bool check_options(struct client *client, GError **error) {
    const struct push_options *options = client->options;
    const char *fault = set_url(client);
    if (!fault && options->tenant && !is_tenant(options->tenant))
        fault = "--push-tenant takes up to 150 letters, digits and !-_.*'()";
    if (fault)
        return fail_with(error, ERROR_MALFORMED, "%s", fault);
    if (options->ca_file) {
        int fd = open_regular_file(AT_FDCWD, options->ca_file, NULL, error);
        if (fd < 0)
            return false;
        bool is_pem = file_contains(fd, "CERTIFICATE-----");
        close(fd);
        if (!is_pem)
            return fail_with(error, ERROR_MALFORMED, "%s holds no certificate in PEM's format",
                             options->ca_file);
    }
    g_autofree char *credentials =
        options->credentials_file ? read_credentials(options->credentials_file, error) : NULL;
    return credentials || !options->credentials_file;
}

static size_t keep_answer(char *bytes, G_GNUC_UNUSED size_t one, size_t size, GString *answer) {
    g_string_append_len(answer, bytes, (gssize)MIN(size, MAX_ANSWER_BYTES - answer->len));
    return size;
}

/* Unless told otherwise, libcurl verifies the certificate and its name, and follows no redirect. */
struct client *client_new(const struct push_options *options, _Atomic int64_t *deadline,
                          GError **error) {
    if (!load_curl(error))
        return NULL;
    CURL *handle = curl.easy_init();
    if (!handle)
        g_error("out of memory");
    g_autoptr(Client) client = g_new(struct client, 1);
    *client = (struct client){.options = options, .deadline = deadline, .handle = handle};
    if (!check_options(client, error))
        return NULL;
    if (options->ca_file) {
        curl.easy_setopt(handle, CURLOPT_CAINFO, options->ca_file);
        curl.easy_setopt(handle, CURLOPT_CAPATH, (char *)NULL);
    }
    curl.easy_setopt(handle, CURLOPT_USERAGENT, "stubscope");
    curl.easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl.easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L); /* waits for no name server at the end */
    curl.easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
    curl.easy_setopt(handle, CURLOPT_TIMEOUT, POST_SECONDS);
    curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, keep_answer);
    return g_steal_pointer(&client);
}

void client_free(struct client *client) {
    curl.easy_cleanup(client->handle);
    curl.multi_cleanup(client->posts);
    g_free(client->url);
    g_free(client);
}

/* Only Pyroscope's own words count as "taken", or as "never" for what a profile holds. Others at
 * its address, such as a login page or a proxy, can be put right while the windows wait. */
static struct answer judge(const struct client *client, const struct post *post,
                           const char *credentials) {
    long status = 0;
    curl_off_t retry_after = 0;
    curl.easy_getinfo(post->handle, CURLINFO_RESPONSE_CODE, &status);
    curl.easy_getinfo(post->handle, CURLINFO_RETRY_AFTER, &retry_after);
    json_t *body = json_loadb(post->answer->str, post->answer->len, 0, NULL);
    const char *code = json_string_value(json_object_get(body, "code"));
    const char *reason = code ? json_string_value(json_object_get(body, "message")) : NULL;
    if (reason && credentials && strstr(reason, strchr(credentials, ' ') + 1))
        reason = "its text quotes the credentials";
    struct answer answer = {VERDICT_LATER, .retry_after = retry_after};
    if (status == 200 && json_is_object(body) && json_object_size(body) == 0)
        answer.verdict = VERDICT_TAKEN;
    else if (status == 413 || (status == 400 && g_strcmp0(code, "invalid_argument") == 0))
        answer.verdict = VERDICT_NEVER;
    else if (status == 401 || status == 403) /* its own text might quote the credentials */
        reason = "check --push-credentials and --push-tenant";
    else if (status < 400 || status == 404 || status == 405)
        reason = "that is not Pyroscope's answer; give --push the server's own address";
    if (answer.verdict != VERDICT_TAKEN)
        answer.problem = g_strdup_printf("status %ld from %s%s%s", status, client->url,
                                         reason ? ": " : "", reason ?: "");
    json_decref(body);
    return answer;
}

static struct curl_slist *add_header(struct curl_slist *headers, const char *name,
                                     const char *value) {
    if (!value)
        return headers;
    g_autofree char *line = g_strconcat(name, ": ", value, NULL);
    headers = curl.slist_append(headers, line);
    if (!headers)
        g_error("out of memory");
    return headers;
}

static struct answer no_answer(const struct client *client, const struct post *post) {
    /* libcurl quotes a proxy's URL that it cannot use, with the password. */
    const char *reason = post->result == CURLE_AGAIN  ? "the recording has ended"
                         : strchr(post->failure, '@') ? "check the URL in https_proxy or http_proxy"
                         : *post->failure             ? post->failure
                                                      : curl.easy_strerror(post->result);
    return (struct answer){
        VERDICT_LATER, .problem = g_strdup_printf("no answer from %s: %s", client->url, reason)};
}

static void start_post(struct client *client, struct post *post, struct curl_slist *headers,
                       const char *body) {
    *post = (struct post){curl.easy_duphandle(client->handle), CURLE_AGAIN, g_string_new(NULL), ""};
    client->posts = client->posts ?: curl.multi_init();
    if (!post->handle || !client->posts)
        g_error("out of memory");
    curl.easy_setopt(post->handle, CURLOPT_HTTPHEADER, headers);
    curl.easy_setopt(post->handle, CURLOPT_POSTFIELDS, body);
    curl.easy_setopt(post->handle, CURLOPT_WRITEDATA, post->answer);
    curl.easy_setopt(post->handle, CURLOPT_ERRORBUFFER, post->failure);
    curl.easy_setopt(post->handle, CURLOPT_PRIVATE, &post->result);
    curl.multi_add_handle(client->posts, post->handle);
}

static void wait_for_posts(struct client *client) {
    int left;
    while (curl.multi_perform(client->posts, &left) == CURLM_OK && left > 0 &&
           g_get_monotonic_time() < *client->deadline)
        curl.multi_poll(client->posts, NULL, 0, POLL_MS, NULL);
    for (const CURLMsg *done; (done = curl.multi_info_read(client->posts, &left));) {
        CURLcode *result;
        curl.easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &result);
        *result = done->data.result;
    }
}

void client_post(struct client *client, guint count, const char **bodies, struct answer *answers) {
    /* Read each time, since tokens are rotated. */
    const char *path = client->options->credentials_file;
    g_autoptr(GError) error = NULL;
    g_autofree char *credentials = path ? read_credentials(path, &error) : NULL;
    if (error) {
        for (guint i = 0; i < count; i++)
            answers[i] = (struct answer){VERDICT_LATER, .problem = g_strdup(error->message)};
        return;
    }
    struct curl_slist *headers = add_header(NULL, "Content-Type", "application/json");
    headers = add_header(headers, "X-Scope-OrgID", client->options->tenant);
    headers = add_header(headers, "Authorization", credentials);
    struct post posts[MAX_POSTS];
    for (guint i = 0; i < count; i++)
        start_post(client, &posts[i], headers, bodies[i]);
    wait_for_posts(client);
    for (guint i = 0; i < count; i++) {
        struct post *post = &posts[i];
        answers[i] =
            post->result == CURLE_OK ? judge(client, post, credentials) : no_answer(client, post);
        curl.multi_remove_handle(client->posts, post->handle);
        curl.easy_cleanup(post->handle);
        g_string_free(post->answer, TRUE);
    }
    curl.slist_free_all(headers);
}
