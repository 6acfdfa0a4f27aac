# Prometheus alert rules for a GeoShield site, which is scraped as the job `geoshield`.
# Every web server reports the whole site's figures, so the rules take one value across them.
groups:
  - name: geoshield
    rules:
      - alert: GeoShieldDown
        expr: up{job="geoshield"} == 0 or geoshield_database_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A web server does not answer, or cannot reach the database.

      - alert: GeoShieldNotEvaluating
        expr: max(geoshield_ready) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker or no sweeper is alive, or Redis fails. GET /ready says which.

      - alert: GeoShieldQueueWaiting
        expr: max(geoshield_queue_oldest_wait_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A submission has waited over ten minutes for a worker. Add workers, or check the broker.

      - alert: GeoShieldSweepFailing
        # A large backup may take longer, and has an alert of its own.
        expr: time() - max by (sweep) (geoshield_sweeper_last_pass_timestamp_seconds{sweep!~".*backups.*"}) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.sweep }} has not succeeded for ten minutes. See the sweeper's log."

      - alert: GeoShieldBackupOverdue
        expr: max(geoshield_backup_age_seconds) > max(geoshield_backup_interval_seconds) + 3600
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A scheduled backup is overdue. The organizers' first page and the sweeper's log say why.

      - alert: GeoShieldPlatformFault
        expr: max(delta(geoshield_submission_failures_total{cause="platform"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A submission failed by a fault of the platform. See the workers' log, and re-run it.

      - alert: GeoShieldServerErrors
        expr: >
          sum(rate(geoshield_http_request_duration_seconds_count{status=~"5..", route!="/ready"}[5m]))
          / sum(rate(geoshield_http_request_duration_seconds_count[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: More than one request in twenty gets a 5xx status.
