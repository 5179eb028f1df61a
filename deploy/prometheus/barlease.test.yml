# promtool test rules barlease.test.yml
rule_files: [barlease.rules.yml]
evaluation_interval: 1m

tests:
  - name: a broker is down when it does not answer, or its target has gone, for over a minute
    interval: 1m
    input_series:
      - {series: 'up{job="barlease", instance="dead"}', values: 1 1 1 0x10}
      - {series: 'up{job="barlease", instance="gone"}', values: 1 1 1 stale}
      - {series: 'up{job="barlease", instance="restarted"}', values: 1 1 1 0 1x10}
      - {series: 'up{job="node", instance="dead"}', values: 0x13}
    alert_rule_test:
      - {alertname: BarleaseBrokerDown, eval_time: 3m, exp_alerts: []}
      - alertname: BarleaseBrokerDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: barlease, instance: dead}
            exp_annotations:
              summary: The broker on dead does not answer.
              action: &down >-
                Running loops go on, but nobody gets a lease. Read the broker's log, and check its config
                with `barleased --check-config`.
          - exp_labels: {severity: critical, job: barlease, instance: gone}
            exp_annotations: {summary: The broker on gone does not answer., action: *down}

  - name: a device that fails is an alert, and one that was drained is none
    interval: 1m
    input_series:
      - {series: 'barlease_device_state{instance="a", device="cuda:0", state="failed"}', values: 0 0 1 0}
      - {series: 'barlease_device_state{instance="a", device="cuda:1", state="drained"}', values: 1x3}
    alert_rule_test:
      - {alertname: BarleaseDeviceFailed, eval_time: 1m, exp_alerts: []}
      - alertname: BarleaseDeviceFailed
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, device: "cuda:0", state: failed}
            exp_annotations:
              summary: cuda:0 on a has failed.
              action: >-
                `barlease devices` says why; look for Xid lines in the kernel log. Mend the cause, then run
                `barlease device resume cuda:0`.
      - {alertname: BarleaseDeviceFailed, eval_time: 3m, exp_alerts: []}

  - name: a GPU is missing when a live broker no longer lists its address, whatever took its number
    interval: 1m
    input_series:
      - {series: 'up{job="barlease", instance="a"}', values: 1x10}
      - series: 'barlease_device_info{job="barlease", instance="a", device="cuda:0", kind="cuda", pci_address="0000:17:00.0"}'
        values: 1 1 stale
      - series: 'barlease_device_info{job="barlease", instance="a", device="cuda:1", kind="cuda", pci_address="0000:65:00.0"}'
        values: 1 1 stale
      - series: 'barlease_device_info{job="barlease", instance="a", device="cuda:0", kind="cuda", pci_address="0000:65:00.0"}'
        values: _ _ 1x8
      - {series: 'up{job="barlease", instance="dead"}', values: 1 1 0x8}
      - series: 'barlease_device_info{job="barlease", instance="dead", device="cuda:0", kind="cuda", pci_address="0000:17:00.0"}'
        values: 1 1 stale
    alert_rule_test:
      - {alertname: BarleaseGpuMissing, eval_time: 6m, exp_alerts: []}
      - alertname: BarleaseGpuMissing
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, job: barlease, instance: a, pci_address: "0000:17:00.0"}
            exp_annotations:
              summary: The broker on a no longer finds the GPU at 0000:17:00.0.
              action: >-
                Run `barlease doctor` and `nvidia-smi`. The broker looks for GPUs only at start-up, so restart
                it once the GPU is back.

  - name: BAR1 is nearly full after five minutes above 90%
    interval: 1m
    input_series:
      - {series: 'barlease_device_aperture_used_bytes{instance="a", device="cuda:0"}', values: 91x6}
      - {series: 'barlease_device_aperture_limit_bytes{instance="a", device="cuda:0"}', values: 100x6}
      - {series: 'barlease_device_aperture_used_bytes{instance="a", device="cuda:1"}', values: 90x6}
      - {series: 'barlease_device_aperture_limit_bytes{instance="a", device="cuda:1"}', values: 100x6}
    alert_rule_test:
      - {alertname: BarleaseBar1NearlyFull, eval_time: 4m, exp_alerts: []}
      - alertname: BarleaseBar1NearlyFull
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, device: "cuda:0"}
            exp_annotations:
              summary: The BAR of cuda:0 on a is 91% full.
              action: >-
                Find the holders with `barlease top`, and have them lease few large ranges. If windows are
                only a small part of it, other programs use the rest.

  - name: a quota is nearly used after five minutes above 90%, unless it is absent or 0
    interval: 1m
    input_series:
      - {series: 'barlease_tenant_memory_used_bytes{instance="a", tenant="daq", device="cuda:0"}', values: 95x6}
      - {series: 'barlease_tenant_memory_limit_bytes{instance="a", tenant="daq", device="cuda:0"}', values: 100x6}
      - {series: 'barlease_tenant_leases_used{instance="a", tenant="daq"}', values: 8x6}
      - {series: 'barlease_tenant_leases_limit{instance="a", tenant="daq"}', values: 8x6}
      - {series: 'barlease_tenant_connections_used{instance="a", tenant="daq"}', values: 9x6}
      - {series: 'barlease_tenant_connections_limit{instance="a", tenant="daq"}', values: 10x6}
      - {series: 'barlease_tenant_aperture_used_bytes{instance="a", tenant="daq", device="cuda:0"}', values: 5x6}
      - {series: 'barlease_tenant_aperture_limit_bytes{instance="a", tenant="daq", device="cuda:0"}', values: 0x6}
      - {series: 'barlease_tenant_memory_used_bytes{instance="a", tenant="optics", device="cuda:0"}', values: 999x6}
    alert_rule_test:
      - {alertname: BarleaseQuotaNearlyUsed, eval_time: 4m, exp_alerts: []}
      - alertname: BarleaseQuotaNearlyUsed
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, tenant: daq, device: "cuda:0", quota: memory_quota}
            exp_annotations:
              summary: daq uses 95% of its memory_quota on cuda:0 of a.
              action: >-
                Look for forgotten buffers, leases and quarantines with `barlease top`, or raise
                memory_quota in the config and reload it.
          - exp_labels: {severity: warning, instance: a, tenant: daq, quota: max_leases}
            exp_annotations:
              summary: daq uses 100% of its max_leases on a.
              action: >-
                Look for forgotten buffers, leases and quarantines with `barlease top`, or raise
                max_leases in the config and reload it.

  - name: a quarantine is stuck after ten minutes
    interval: 1m
    input_series:
      - {series: 'barlease_quarantine_age_seconds{instance="a", tenant="daq", device="cuda:0"}', values: 0+60x11 0}
    alert_rule_test:
      - {alertname: BarleaseQuarantineStuck, eval_time: 10m, exp_alerts: []}
      - alertname: BarleaseQuarantineStuck
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, tenant: daq, device: "cuda:0"}
            exp_annotations:
              summary: A range of daq on cuda:0 of a has been quarantined for 11m 0s.
              action: >-
                `barlease quarantine list` shows what it waits for. End that process, or restart its driver
                with take_over. Clear it only once its peer has stopped.
      - {alertname: BarleaseQuarantineStuck, eval_time: 12m, exp_alerts: []}

  - name: new missed deadlines count, also those of a run that ended before its first scrape
    interval: 1m
    input_series:
      - {series: 'up{job="barlease", instance="a"}', values: 1x20}
      - series: 'barlease_meter_missed_deadlines_total{job="barlease", instance="a", tenant="daq", meter="old"}'
        values: 7x20
      - series: 'barlease_meter_missed_deadlines_total{job="barlease", instance="a", tenant="daq", meter="reset"}'
        values: 7x8 0x11
      - series: 'barlease_meter_missed_deadlines_total{job="barlease", instance="a", tenant="daq", meter="plant"}'
        values: 7x9 8x10
      - series: 'barlease_meter_missed_deadlines_total{job="barlease", instance="a", tenant="daq", meter="shot"}'
        values: _x10 3x10
    alert_rule_test:
      - {alertname: BarleaseDeadlinesMissed, eval_time: 2m, exp_alerts: []}
      - {alertname: BarleaseDeadlinesMissed, eval_time: 9m, exp_alerts: []}
      - alertname: BarleaseDeadlinesMissed
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: barlease, instance: a, tenant: daq, meter: plant}
            exp_annotations:
              summary: The loop plant of daq on a missed about 1 deadline(s) in 5 minutes.
              action: &missed >-
                Look for another program on its GPU or its CPU core, and for a peer that has stopped.
                `barlease doctor` checks the host.
          - exp_labels: {severity: warning, job: barlease, instance: a, tenant: daq, meter: shot}
            exp_annotations:
              summary: The loop shot of daq on a missed about 3 deadline(s) in 5 minutes.
              action: *missed
      - {alertname: BarleaseDeadlinesMissed, eval_time: 16m, exp_alerts: []}

  - name: a short run counts also in the first minutes of scraping
    interval: 1m
    input_series:
      - {series: 'up{job="barlease", instance="a"}', values: 1x3}
      - series: 'barlease_meter_missed_deadlines_total{job="barlease", instance="a", tenant="daq", meter="shot"}'
        values: _ 3x2
    alert_rule_test:
      - alertname: BarleaseDeadlinesMissed
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, job: barlease, instance: a, tenant: daq, meter: shot}
            exp_annotations:
              summary: The loop shot of daq on a missed about 3 deadline(s) in 5 minutes.
              action: *missed

  - name: trouble with the broker itself is an alert, but a keeper that is replaced at once is none
    interval: 1m
    input_series:
      - {series: 'barlease_keeper_up{instance="a"}', values: 1 0 1 0x5}
      - {series: 'barlease_config_refused{instance="a"}', values: 0 0 1x6}
      - {series: 'barlease_log_lines_dropped_total{instance="a"}', values: 0x5 9x3}
      - {series: 'barlease_tenant_share_used{instance="a", tenant="daq", pool="threads"}', values: 95x8}
      - {series: 'barlease_tenant_share_limit{instance="a", tenant="daq", pool="threads"}', values: 100x8}
    alert_rule_test:
      - {alertname: BarleaseKeeperDown, eval_time: 2m, exp_alerts: []}
      - {alertname: BarleaseConfigRefused, eval_time: 1m, exp_alerts: []}
      - {alertname: BarleaseLogLinesDropped, eval_time: 5m, exp_alerts: []}
      - {alertname: BarleaseShareNearlyUsed, eval_time: 4m, exp_alerts: []}
      - alertname: BarleaseKeeperDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: Buffers and leases on a would not outlast its broker.
              action: Do not restart the broker. `barlease doctor` says what is wrong with its keeper.
      - alertname: BarleaseConfigRefused
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: The broker on a refused its new config, and runs on with the old.
              action: >-
                `barlease doctor` says why. Mend the file, and reload it before the broker next restarts.
      - alertname: BarleaseLogLinesDropped
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: The broker on a has dropped lines of its log.
              action: The audit trail has a gap. See whether the log's reader is stuck, or its disk is full.
      - alertname: BarleaseShareNearlyUsed
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, tenant: daq, pool: threads}
            exp_annotations:
              summary: daq uses 95% of its share of the broker's threads on a.
              action: >-
                Look for forgotten buffers, leases and sessions with `barlease top`, or raise the host's
                limits on the broker.
