# promtool test rules deploy/alerts_test.yml. Each series has a sample a minute.
rule_files: [alerts.yml]

tests:
  - name: a restart is no outage
    interval: 1m
    input_series:
      - {series: 'up{job="sluice", instance="gone"}', values: 1 0x5}
      - {series: 'up{job="sluice", instance="restarted"}', values: 1 1 1 0 1 1}
      - {series: 'up{job="other", instance="gone"}', values: 0x5}
    alert_rule_test:
      - alertname: SluiceDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: sluice, instance: gone}
            exp_annotations: {summary: gone does not answer scrapes.}

  - name: only lasting refusals count, of all reasons but shutdown
    interval: 1m
    input_series:
      - {series: 'sluice_pool_submitted_total{pool="full"}', values: 0+1000x10}
      - {series: 'sluice_pool_rejected_total{pool="full", reason="queue_full"}', values: 0+150x10}
      - {series: 'sluice_pool_rejected_total{pool="full", reason="too_late"}', values: 0+50x10}
      - {series: 'sluice_pool_submitted_total{pool="rare"}', values: 0+1000x10}
      - {series: 'sluice_pool_rejected_total{pool="rare", reason="queue_full"}', values: 0+5x10}
      - {series: 'sluice_pool_submitted_total{pool="burst"}', values: 0+1000x10}
      - {series: 'sluice_pool_rejected_total{pool="burst", reason="queue_full"}', values: 0x2 900x7}
      - {series: 'sluice_pool_submitted_total{pool="ending"}', values: 0+1000x10}
      - {series: 'sluice_pool_rejected_total{pool="ending", reason="shutdown"}', values: 0+900x10}
      - {series: 'sluice_pool_submitted_total{pool="idle"}', values: 0x10}
      - {series: 'sluice_pool_rejected_total{pool="idle", reason="queue_full"}', values: 0x10}
    alert_rule_test:
      - {alertname: SluiceRefusingJobs, eval_time: 4m, exp_alerts: []}
      - alertname: SluiceRefusingJobs
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, pool: full}
            exp_annotations: {summary: Pool full refuses 20% of its jobs.}

  - name: a queue with no limit, or no room at all, is never nearly full
    interval: 1m
    input_series:
      - {series: 'sluice_pool_queue_depth{pool="deep"}', values: 90x6}
      - {series: 'sluice_pool_queue_capacity{pool="deep"}', values: 100x6}
      - {series: 'sluice_pool_queue_depth{pool="busy"}', values: 80x6}
      - {series: 'sluice_pool_queue_capacity{pool="busy"}', values: 100x6}
      - {series: 'sluice_pool_queue_depth{pool="none"}', values: 1x6}
      - {series: 'sluice_pool_queue_capacity{pool="none"}', values: 0x6}
      - {series: 'sluice_pool_queue_depth{pool="endless"}', values: 5000x6}
      - {series: 'sluice_pool_queue_capacity{pool="endless"}', values: Inf Inf Inf Inf Inf Inf}
    alert_rule_test:
      - {alertname: SluiceQueueNearlyFull, eval_time: 4m, exp_alerts: []}
      - alertname: SluiceQueueNearlyFull
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, pool: deep}
            exp_annotations: {summary: The queue of pool deep is 90% full.}

  - name: a job is stuck only well past the default timeout
    interval: 1m
    input_series:
      - {series: 'sluice_pool_oldest_running_seconds{pool="stuck"}', values: 0+60x21}
      - {series: 'sluice_pool_oldest_running_seconds{pool="slow"}', values: 0+60x15 0+60x5}
    alert_rule_test:
      - {alertname: SluiceJobStuck, eval_time: 20m, exp_alerts: []}
      - alertname: SluiceJobStuck
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning, pool: stuck}
            exp_annotations: {summary: A job in pool stuck has run for 21m 0s.}

  - name: a failed reload and an unsaved change fire until they are mended
    interval: 1m
    input_series:
      - {series: 'sluice_config_last_reload_successful{instance="a"}', values: 1 0 0 0 1}
      - {series: 'sluice_config_saved{instance="b"}', values: 1 0 0 0 1}
    alert_rule_test:
      - {alertname: SluiceReloadFailed, eval_time: 2m, exp_alerts: []}
      - alertname: SluiceReloadFailed
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "a refused its file, and keeps its old settings."}
      - {alertname: SluiceReloadFailed, eval_time: 4m, exp_alerts: []}
      - alertname: SluiceChangeNotSaved
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, instance: b}
            exp_annotations: {summary: "b cannot save a live change, so a restart would lose it."}
      - {alertname: SluiceChangeNotSaved, eval_time: 4m, exp_alerts: []}

  - name: a certificate fires in its last week
    interval: 1m
    input_series:
      # The clock starts at 0, so this is a week and two minutes away.
      - {series: 'sluice_tls_certificate_expiry_timestamp_seconds{instance="a"}', values: 604920x3}
    alert_rule_test:
      - {alertname: SluiceCertificateExpiring, eval_time: 1m, exp_alerts: []}
      - alertname: SluiceCertificateExpiring
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: The certificate of a has less than a week left.}

  - name: a backlog in trouble, beside one that is well
    interval: 1m
    input_series:
      - {series: 'sluice_backlog_oldest_seconds{category="bad"}', values: 3000+60x20}
      - {series: 'sluice_backlog_oldest_seconds{category="good"}', values: 600x20}
      - {series: 'sluice_retries_total{category="bad"}', values: 0+10x20}
      - {series: 'sluice_retries_total{category="good"}', values: 0x15 3x5}
      - {series: 'sluice_dead_letters_total{category="bad"}', values: 0x15 1x5}
      - {series: 'sluice_dead_letters_total{category="good"}', values: 7x20}
      - {series: 'sluice_backlog_unrouted_jobs{instance="bad"}', values: 2x20}
      - {series: 'sluice_backlog_unrouted_jobs{instance="good"}', values: 0x15 2x5}
      - {series: 'sluice_store_up{instance="bad"}', values: 1x15 0x5}
      - {series: 'sluice_store_up{instance="good"}', values: 1x19 0}
      - {series: 'sluice_store_commit_seconds_bucket{instance="bad", le="1"}', values: 0+0x20}
      - {series: 'sluice_store_commit_seconds_bucket{instance="bad", le="5"}', values: 0+10x20}
      - {series: 'sluice_store_commit_seconds_bucket{instance="bad", le="+Inf"}', values: 0+10x20}
      - {series: 'sluice_store_commit_seconds_bucket{instance="good", le="1"}', values: 0+10x20}
      - {series: 'sluice_store_commit_seconds_bucket{instance="good", le="5"}', values: 0+10x20}
      - {series: 'sluice_store_commit_seconds_bucket{instance="good", le="+Inf"}', values: 0+10x20}
    alert_rule_test:
      - alertname: SluiceBacklogOld
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, category: bad}
            exp_annotations: {summary: Category bad has a job that is over an hour late.}
      - alertname: SluiceJobsRetrying
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, category: bad}
            exp_annotations: {summary: Jobs of category bad keep failing.}
      - alertname: SluiceDeadLetters
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, category: bad}
            exp_annotations: {summary: Category bad has new dead letters.}
      - alertname: SluiceJobsUnrouted
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: bad has stored jobs with no category.}
      - alertname: SluiceStoreFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations: {summary: bad cannot write to its store.}
      - alertname: SluiceStoreSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: Commits on bad take over a second.}
