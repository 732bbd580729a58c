# Add this file to rule_files, and scrape the servers as the job "feedline".
groups:
  - name: feedline
    rules:
      - alert: FeedlineDown
        expr: up{job="feedline"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The server cannot be scraped. Check that it runs, and that Prometheus has its service key.

      - alert: FeedlineBehindTheLog
        expr: feedline_log_lag_seconds > 5
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The server cannot follow the change log, and answers reads with 503. Check Postgres.

      - alert: FeedlineFailingRequests
        expr: |
          sum by (job) (rate(feedline_request_duration_seconds_count{route=~"/v1/.*", status=~"5.."}[5m]))
            / sum by (job) (rate(feedline_request_duration_seconds_count{route=~"/v1/.*"}[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 1% of requests fail. See the servers' logs.

      - alert: FeedlineSheddingReads
        expr: sum by (job) (rate(feedline_shed_reads_total[5m])) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Postgres has more reads than it can serve. Check the hit rate, or add a replica.

      - alert: FeedlineSlowPages
        expr: |
          histogram_quantile(0.99, sum by (job, le) (
            rate(feedline_request_duration_seconds_bucket{route="/v1/users/:user/timeline"}[5m]))) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Timeline pages take over 200 ms at p99. Compare the latency by source.

      - alert: FeedlineRedisFailing
        expr: rate(feedline_redis_errors_total[5m]) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Redis calls fail, so Postgres is serving pages. Check Redis.

      - alert: FeedlineLowHitRate
        expr: |
          sum by (job) (rate(feedline_timeline_misses_total[5m])) > 10
            and sum by (job) (rate(feedline_timeline_misses_total[5m])) > sum by (job) (rate(feedline_timeline_hits_total[5m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Most reads miss the cache. Run feedctl status, and check that workers run and Redis has room.

      - alert: FeedlineFanoutBacklog
        expr: feedline_fanout_backlog_seconds > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Fan-out is over a minute behind. Pages stay right, but will start to miss. Check Redis, or add workers.

      - alert: FeedlineNoWorkers
        expr: max by (job) (feedline_fanout_backlog_seconds) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No scraped process runs a fan-out worker. Set FEEDLINE_WORKERS above 0 on one.

      - alert: FeedlinePurgesFailing
        expr: sum by (job) (rate(feedline_cdn_purge_errors_total[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Purges fail, so the CDN may show edited or deleted posts for FEEDLINE_CDN_TTL. See the servers' logs.
