groups:
  - name: sluice
    rules:
      - alert: SluiceDown
        expr: up{job="sluice"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."

      # The window is shorter than `for`, so that one burst does not fire it.
      - alert: SluiceRefusingJobs
        expr: |
          sum without (reason) (rate(sluice_pool_rejected_total{reason!="shutdown"}[2m]))
            / rate(sluice_pool_submitted_total[2m]) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Pool {{ $labels.pool }} refuses {{ $value | humanizePercentage }} of its jobs."

      - alert: SluiceQueueNearlyFull
        expr: sluice_pool_queue_depth / (sluice_pool_queue_capacity > 0) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The queue of pool {{ $labels.pool }} is {{ $value | humanizePercentage }} full."

      # Five minutes past the default timeout. Raise it for pools whose jobs may run longer.
      # A pool with no threads holds only forwarded calls, which may be streams that never end.
      - alert: SluiceJobStuck
        expr: sluice_pool_oldest_running_seconds > 20 * 60 unless sluice_pool_threads == 0
        labels: {severity: warning}
        annotations:
          summary: "A job in pool {{ $labels.pool }} has run for {{ $value | humanizeDuration }}."

      - alert: SluiceBacklogOld
        expr: sluice_backlog_oldest_seconds > 3600
        labels: {severity: warning}
        annotations:
          summary: "Category {{ $labels.category }} has a job that is over an hour late."

      - alert: SluiceJobsRetrying
        expr: rate(sluice_retries_total[5m]) > 1 / 60
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Jobs of category {{ $labels.category }} keep failing."

      - alert: SluiceDeadLetters
        expr: increase(sluice_dead_letters_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Category {{ $labels.category }} has new dead letters."

      - alert: SluiceJobsUnrouted
        expr: sluice_backlog_unrouted_jobs > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has stored jobs with no category."

      - alert: SluiceStoreFailing
        expr: sluice_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write to its store."

      - alert: SluiceStoreSlow
        expr: histogram_quantile(0.99, rate(sluice_store_commit_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Commits on {{ $labels.instance }} take over a second."

      - alert: SluiceReloadFailed
        expr: sluice_config_last_reload_successful == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its file, and keeps its old settings."

      - alert: SluiceChangeNotSaved
        expr: sluice_config_saved == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot save a live change, so a restart would lose it."

      - alert: SluiceCertificateExpiring
        expr: sluice_tls_certificate_expiry_timestamp_seconds - time() < 7 * 24 * 3600
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} has less than a week left."
