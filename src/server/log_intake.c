#include "server/log_intake.h"

#include "server/log.h"

smew_status log_intake_conceal(const char *verb, smew_error *err) {
    log_event(LOG_ERROR, "log_lake_failed", {"error", .text = str_of(err->message)});
    return err_set(err, SMEW_INTERNAL, -1, "the log lake could not be %s; the server's log has the cause",
                   verb);
}

smew_status log_intake_store(server *s, str tenant, otlp_encoding encoding, str body, logs_receipt *receipt,
                             smew_error *err) {
    server_lease lease;
    smew_status rc = lease_take(s, &lease, err);
    if (rc) return rc;
    load_run run = {.threads = 1};
    logs_target target = {
        lease.store,      NULL, &run, tenant.len ? tenant : STR(LOGS_DEFAULT_TENANT), s->config.log_tuning,
        .may_stage = true};
    rc = encoding == OTLP_ANY_ENCODING
             ? logs_load_text(&target, &(input_source){.name = "payload", .bytes = body}, 1, NULL, receipt,
                              err)
             : logs_load_otlp(&target, encoding, body, receipt, err);
    lease_end(s, &lease, rc ? err : NULL);
    if (rc) return rc == SMEW_IO ? log_intake_conceal("written", err) : rc;
    s->metrics.received_bytes += body.len;
    s->metrics.rejected_records += receipt->rejected;
    if (*receipt->overflowing_service)
        log_event(
            LOG_WARNING, "log_parameters_overflow", {"tenant", .text = target.tenant},
            {"service", .text = str_of(receipt->overflowing_service)},
            {"hint",
             .text =
                 STR("Over 1% of its lines have a parameter past --param-byte-limit, and are kept whole.")});
    return SMEW_OK;
}
