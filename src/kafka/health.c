#include "kafka/health.h"

#include <microhttpd.h>
#include <unistd.h>

#include "base/clock.h"
#include "server/address.h"

enum { LONGEST_SILENCE_SECONDS = 480, MOST_CONNECTIONS = 64, IDLE_SECONDS = 10 };

static void put_age(buf *out, const char *what, int64_t moment) {
    if (moment)
        buf_printf(out, " %s=%.1fs ago", what, (double)(clock_micros() - moment) / CLOCK_SECOND);
    else
        buf_printf(out, " %s=never", what);
}

static unsigned put_health(kafka_metrics *m, const char *bad_word, buf *out) {
    int64_t poll = m->last_poll;
    bool is_well = poll && clock_micros() - poll < LONGEST_SILENCE_SECONDS * CLOCK_SECOND;
    buf_append(out, str_of(is_well ? "ok" : bad_word));
    put_age(out, "poll", poll);
    put_age(out, "flush", m->last_flush);
    buf_put(out, '\n');
    return is_well ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE;
}

static unsigned put_page(kafka_metrics *m, const char *path, buf *out) {
    if (strcmp(path, "/healthz") == 0) return put_health(m, "unhealthy", out);
    if (strcmp(path, "/readyz") == 0) return put_health(m, "not ready", out);
    if (strcmp(path, "/metrics") == 0) {
        kafka_metrics_put_text(m, out);
        return MHD_HTTP_OK;
    }
    buf_append(out, STR("The routes are /healthz, /readyz and /metrics.\n"));
    return MHD_HTTP_NOT_FOUND;
}

static enum MHD_Result
answer(void *metrics, struct MHD_Connection *connection, const char *path, const char *method,
       const char *version, const char *part,
       size_t *part_size, // NOLINT(readability-non-const-parameter): the library's type
       void **slot) {
    (void)version, (void)part, (void)part_size, (void)slot;
    buf page = {0};
    bool only_reads = strcmp(method, MHD_HTTP_METHOD_GET) == 0 || strcmp(method, MHD_HTTP_METHOD_HEAD) == 0;
    unsigned status = only_reads ? put_page(metrics, path, &page) : MHD_HTTP_METHOD_NOT_ALLOWED;
    struct MHD_Response *response =
        page.failed ? NULL : MHD_create_response_from_buffer(page.len, page.ptr, MHD_RESPMEM_MUST_COPY);
    buf_free(&page);
    if (!response) return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                            "text/plain; version=0.0.4; charset=utf-8");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

smew_status health_start(const char *address, unsigned default_port, kafka_metrics *metrics,
                         kafka_health **out, smew_error *err) {
    int fd;
    server_address bound;
    smew_status rc = address_listen(address, default_port, false, &fd, &bound, err);
    if (rc) return rc;
    *out = MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, metrics,
                            MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
                            (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
                            MHD_OPTION_END);
    if (!*out) {
        close(fd);
        return err_set(err, SMEW_IO, -1, "could not serve HTTP on %s", bound.bound);
    }
    kafka_log(metrics->config, LOG_INFO, "listening", {"address", .text = str_of(bound.bound)});
    return SMEW_OK;
}

void health_stop(kafka_health *health) {
    if (health) MHD_stop_daemon(health);
}
