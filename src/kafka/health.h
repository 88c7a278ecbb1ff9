/* health.h: /healthz, /readyz and /metrics for a consumer that has no HTTP API beside it. They ask for no
 * token, and tell nothing of any message. */
#pragma once
#include "kafka/metrics.h"

enum { HEALTH_DEFAULT_PORT = 8000 };

typedef struct MHD_Daemon kafka_health;

/* `address` is as address_listen takes it. The metrics must outlive the listener. */
SMEW_CHECKED smew_status health_start(const char *address, unsigned default_port, kafka_metrics *metrics,
                                      kafka_health **out, smew_error *err);
void health_stop(kafka_health *health);
