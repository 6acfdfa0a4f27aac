# For `promtool test rules`: each alert is quiet at first, and fires once its fault has lasted.
rule_files: [../../monitoring/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: 'geoshield_database_up'
        values: 1x9 0x15
    alert_rule_test:
      - {eval_time: 9m, alertname: GeoShieldDown, exp_alerts: []}
      - eval_time: 20m
        alertname: GeoShieldDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: A web server does not answer, or cannot reach the database.

  - interval: 1m
    input_series:
      - series: 'geoshield_ready'
        values: 1x9 0x15
    alert_rule_test:
      - {eval_time: 9m, alertname: GeoShieldNotEvaluating, exp_alerts: []}
      - eval_time: 20m
        alertname: GeoShieldNotEvaluating
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No worker or no sweeper is alive, or Redis fails. GET /ready says which.

  - interval: 1m
    input_series:
      - series: 'geoshield_queue_oldest_wait_seconds'
        values: 0+60x25
    alert_rule_test:
      - {eval_time: 9m, alertname: GeoShieldQueueWaiting, exp_alerts: []}
      - eval_time: 20m
        alertname: GeoShieldQueueWaiting
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A submission has waited over ten minutes for a worker. Add workers, or check the broker.

  - interval: 1m
    input_series:
      - series: 'geoshield_sweeper_last_pass_timestamp_seconds{sweep="mail"}'
        values: 60x25
    alert_rule_test:
      - {eval_time: 9m, alertname: GeoShieldSweepFailing, exp_alerts: []}
      - eval_time: 20m
        alertname: GeoShieldSweepFailing
        exp_alerts:
          - exp_labels: {severity: warning, sweep: mail}
            exp_annotations:
              summary: "mail has not succeeded for ten minutes. See the sweeper's log."

  - interval: 1m
    input_series:
      - series: 'geoshield_submission_failures_total{cause="platform"}'
        values: 0x12 1x12
    alert_rule_test:
      - {eval_time: 9m, alertname: GeoShieldPlatformFault, exp_alerts: []}
      - eval_time: 20m
        alertname: GeoShieldPlatformFault
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A submission failed by a fault of the platform. See the workers' log, and re-run it.

  - interval: 1m
    input_series:
      - series: 'geoshield_http_request_duration_seconds_count{route="/", status="200"}'
        values: 0+100x25
      - series: 'geoshield_http_request_duration_seconds_count{route="/", status="500"}'
        values: 0x9 0+50x15
    alert_rule_test:
      - {eval_time: 9m, alertname: GeoShieldServerErrors, exp_alerts: []}
      - eval_time: 20m
        alertname: GeoShieldServerErrors
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: More than one request in twenty gets a 5xx status.

  - interval: 1m
    input_series:
      - series: 'geoshield_backup_age_seconds'
        values: 21000+60x120
      - series: 'geoshield_backup_interval_seconds'
        values: 21600x120
    alert_rule_test:
      - {eval_time: 90m, alertname: GeoShieldBackupOverdue, exp_alerts: []}
      - eval_time: 110m
        alertname: GeoShieldBackupOverdue
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A scheduled backup is overdue. The organizers' first page and the sweeper's log say why.
