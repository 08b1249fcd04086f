groups:
  - name: bsemu
    rules:
      - alert: ReuseViolation
        expr: bsemu_reuse_violations_total > 0
        labels:
          severity: critical
        annotations:
          summary: Interfering stations held the same channel, on the side of the {{ $labels.side }}.

      # A clock that no longer answers counts too, unless its last word was that the run had finished.
      - alert: ClockStalled
        expr: >-
          (up{job="bsemu"} unless on (job, instance) changes(bsemu_simulated_seconds_total[30s]) > 0)
          unless on (job, instance) last_over_time(bsemu_run_finished[7d]) == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Simulated time stands still, and the run has not finished.

      # A host that is replaced between two scrapes shows only as a recovery.
      - alert: HostLost
        expr: >-
          increase(bsemu_recoveries_total[2m]) > 0
          or (bsemu_hosts_up < bsemu_hosts and bsemu_simulated_seconds_total and bsemu_run_finished == 0)
        labels:
          severity: warning
        annotations:
          summary: A host is missing, or was replaced in the last two minutes.
