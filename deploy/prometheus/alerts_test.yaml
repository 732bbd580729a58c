# Each alert must fire for the job "feedline", and not for the other one beside it.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="feedline"}', values: 0x20}
      - {series: 'up{job="another"}', values: 0x20}
    alert_rule_test:
      - alertname: FeedlineDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: feedline, severity: critical}
            exp_annotations:
              summary: The server cannot be scraped. Check that it runs, and that Prometheus has its service key.

  - interval: 1m
    input_series:
      - {series: 'feedline_log_lag_seconds{job="feedline"}', values: 6x20}
      - {series: 'feedline_log_lag_seconds{job="healthy"}', values: 0.02x20}
    alert_rule_test:
      - alertname: FeedlineBehindTheLog
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: feedline, severity: critical}
            exp_annotations:
              summary: The server cannot follow the change log, and answers reads with 503. Check Postgres.

  - interval: 1m
    input_series:
      - {series: 'feedline_request_duration_seconds_count{job="feedline", route="/v1/posts", status="201"}', values: 0+970x20}
      - {series: 'feedline_request_duration_seconds_count{job="feedline", route="/v1/posts", status="503"}', values: 0+30x20}
      - {series: 'feedline_request_duration_seconds_count{job="healthy", route="/v1/posts", status="404"}', values: 0+999x20}
      - {series: 'feedline_request_duration_seconds_count{job="healthy", route="/v1/posts", status="503"}', values: 0+1x20}
    alert_rule_test:
      - alertname: FeedlineFailingRequests
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: feedline, severity: critical}
            exp_annotations:
              summary: Over 1% of requests fail. See the servers' logs.

  - interval: 1m
    input_series:
      - {series: 'feedline_shed_reads_total{job="feedline"}', values: 0+120x20}
      - {series: 'feedline_shed_reads_total{job="healthy"}', values: 0+6x20}
    alert_rule_test:
      - alertname: FeedlineSheddingReads
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: feedline, severity: warning}
            exp_annotations:
              summary: Postgres has more reads than it can serve. Check the hit rate, or add a replica.

  - interval: 1m
    input_series:
      - {series: 'feedline_request_duration_seconds_bucket{job="feedline", route="/v1/users/:user/timeline", le="0.2"}', values: 0+950x20}
      - {series: 'feedline_request_duration_seconds_bucket{job="feedline", route="/v1/users/:user/timeline", le="0.5"}', values: 0+1000x20}
      - {series: 'feedline_request_duration_seconds_bucket{job="feedline", route="/v1/users/:user/timeline", le="+Inf"}', values: 0+1000x20}
      - {series: 'feedline_request_duration_seconds_bucket{job="healthy", route="/v1/users/:user/timeline", le="0.2"}', values: 0+999x20}
      - {series: 'feedline_request_duration_seconds_bucket{job="healthy", route="/v1/users/:user/timeline", le="0.5"}', values: 0+1000x20}
      - {series: 'feedline_request_duration_seconds_bucket{job="healthy", route="/v1/users/:user/timeline", le="+Inf"}', values: 0+1000x20}
    alert_rule_test:
      - alertname: FeedlineSlowPages
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: feedline, severity: warning}
            exp_annotations:
              summary: Timeline pages take over 200 ms at p99. Compare the latency by source.

  - interval: 1m
    input_series:
      - {series: 'feedline_redis_errors_total{job="feedline"}', values: 0+60x20}
      - {series: 'feedline_redis_errors_total{job="healthy"}', values: 0+1x20}
    alert_rule_test:
      - alertname: FeedlineRedisFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: feedline, severity: warning}
            exp_annotations:
              summary: Redis calls fail, so Postgres is serving pages. Check Redis.

  - interval: 1m
    input_series:
      - {series: 'feedline_timeline_misses_total{job="feedline"}', values: 0+6000x20}
      - {series: 'feedline_timeline_misses_total{job="healthy"}', values: 0+6000x20}
      - {series: 'feedline_timeline_hits_total{job="feedline"}', values: 0+600x20}
      - {series: 'feedline_timeline_hits_total{job="healthy"}', values: 0+60000x20}
    alert_rule_test:
      - alertname: FeedlineLowHitRate
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: feedline, severity: warning}
            exp_annotations:
              summary: Most reads miss the cache. Run feedctl status, and check that workers run and Redis has room.

  - interval: 1m
    input_series:
      - {series: 'feedline_fanout_backlog_seconds{job="feedline"}', values: 61+60x20}
      - {series: 'feedline_fanout_backlog_seconds{job="healthy"}', values: 1.2x20}
    alert_rule_test:
      - alertname: FeedlineFanoutBacklog
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: feedline, severity: warning}
            exp_annotations:
              summary: Fan-out is over a minute behind. Pages stay right, but will start to miss. Check Redis, or add workers.

  - interval: 1m
    input_series:
      - {series: 'feedline_fanout_backlog_seconds{job="feedline"}', values: 0x20}
      - {series: 'feedline_fanout_backlog_seconds{job="healthy", instance="server"}', values: 0x20}
      - {series: 'feedline_fanout_backlog_seconds{job="healthy", instance="worker"}', values: 1.2x20}
    alert_rule_test:
      - alertname: FeedlineNoWorkers
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: feedline, severity: warning}
            exp_annotations:
              summary: No scraped process runs a fan-out worker. Set FEEDLINE_WORKERS above 0 on one.

  - interval: 1m
    input_series:
      - {series: 'feedline_cdn_purge_errors_total{job="feedline"}', values: 0+4x20}
      - {series: 'feedline_cdn_purge_errors_total{job="healthy"}', values: 0x17 1x2}
    alert_rule_test:
      - alertname: FeedlinePurgesFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: feedline, severity: warning}
            exp_annotations:
              summary: Purges fail, so the CDN may show edited or deleted posts for FEEDLINE_CDN_TTL. See the servers' logs.
