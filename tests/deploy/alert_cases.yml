rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 10s

tests:
  - name: a run that goes well, finishes and leaves raises nothing
    interval: 10s
    input_series:
      - { series: 'up{job="bsemu", instance="clock"}', values: 1x30 0x60 }
      - { series: 'bsemu_simulated_seconds_total{job="bsemu", instance="clock"}', values: _x3 0+300x27 stale }
      - { series: 'bsemu_run_finished{job="bsemu", instance="clock"}', values: 0x29 1 stale }
      - { series: 'bsemu_hosts{job="bsemu", instance="clock"}', values: 19x30 stale }
      - { series: 'bsemu_hosts_up{job="bsemu", instance="clock"}', values: 0 5 12 19x26 0 stale }
      - { series: 'bsemu_recoveries_total{job="bsemu", instance="clock"}', values: 0x30 stale }
      - { series: 'bsemu_reuse_violations_total{side="stations"}', values: 0x30 stale }
    promql_expr_test:
      - { expr: 'count_over_time(ALERTS{alertstate="firing"}[15m])', eval_time: 15m, exp_samples: [] }

  - name: one violation is enough
    interval: 10s
    input_series:
      - { series: 'bsemu_reuse_violations_total{side="stations"}', values: 0x5 1x5 }
    alert_rule_test:
      - { alertname: ReuseViolation, eval_time: 50s, exp_alerts: [] }
      - alertname: ReuseViolation
        eval_time: 60s
        exp_alerts:
          - exp_labels: { severity: critical, side: stations }
            exp_annotations:
              summary: Interfering stations held the same channel, on the side of the stations.

  - name: a clock that stands still, and one that is gone
    interval: 10s
    input_series:
      - { series: 'up{job="bsemu", instance="still"}', values: 1x30 }
      - { series: 'bsemu_simulated_seconds_total{job="bsemu", instance="still"}', values: 0+300x6 1800x23 }
      - { series: 'bsemu_run_finished{job="bsemu", instance="still"}', values: 0x30 }
      - { series: 'up{job="bsemu", instance="gone"}', values: 1x6 0x23 }
      - { series: 'bsemu_simulated_seconds_total{job="bsemu", instance="gone"}', values: 0+300x6 stale }
      - { series: 'bsemu_run_finished{job="bsemu", instance="gone"}', values: 1 0x5 stale }
    alert_rule_test:
      - { alertname: ClockStalled, eval_time: 2m, exp_alerts: [] }
      - alertname: ClockStalled
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical, job: bsemu, instance: still }
            exp_annotations: &stalled
              summary: Simulated time stands still, and the run has not finished.
          - exp_labels: { severity: critical, job: bsemu, instance: gone }
            exp_annotations: *stalled

  - name: a host that stays away, and one that is replaced between two scrapes
    interval: 10s
    input_series:
      - { series: 'bsemu_hosts{instance="away"}', values: 19x30 }
      - { series: 'bsemu_hosts_up{instance="away"}', values: 19x5 18x24 }
      - { series: 'bsemu_simulated_seconds_total{instance="away"}', values: 300x30 }
      - { series: 'bsemu_run_finished{instance="away"}', values: 0x30 }
      - { series: 'bsemu_recoveries_total{instance="replaced"}', values: 0x5 1x24 }
    alert_rule_test:
      - { alertname: HostLost, eval_time: 50s, exp_alerts: [] }
      - alertname: HostLost
        eval_time: 70s
        exp_alerts:
          - &away
            exp_labels: { severity: warning, instance: away }
            exp_annotations: &lost
              summary: A host is missing, or was replaced in the last two minutes.
          - exp_labels: { severity: warning, instance: replaced }
            exp_annotations: *lost
      - { alertname: HostLost, eval_time: 4m, exp_alerts: [*away] }
