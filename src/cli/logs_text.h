/* logs_text.h: the log lake's reports and receipts, for people. */
#pragma once
#include "logs/report.h"

/* Set the first two members and zero the rest. */
typedef struct {
    const logs_request *request;
    bool escapes_lines;
    bool has_begun;
} logs_printer;

/* As logs_report_write, in any format. */
SMEW_CHECKED smew_status logs_print(logs_printer *printer, logs_report *report, buf *out, size_t wanted,
                                    bool *is_done, smew_error *err);

void logs_put_receipt(buf *out, const logs_receipt *receipt, str tenant, double seconds, bool as_json);
