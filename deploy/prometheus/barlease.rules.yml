groups:
  # One group, so that the alerts see what was recorded in the same round.
  - name: barlease
    rules:
      - record: device:barlease_aperture_used:ratio
        expr: barlease_device_aperture_used_bytes / (barlease_device_aperture_limit_bytes > 0)

      - record: device:barlease_memory_used:ratio
        expr: barlease_device_memory_used_bytes / (barlease_device_memory_limit_bytes > 0)

      # `quota` is the config's key. A quota of 0 forbids, and so never runs out.
      - record: tenant:barlease_quota_used:ratio
        expr: barlease_tenant_memory_used_bytes / (barlease_tenant_memory_limit_bytes > 0)
        labels: {quota: memory_quota}

      - record: tenant:barlease_quota_used:ratio
        expr: barlease_tenant_aperture_used_bytes / (barlease_tenant_aperture_limit_bytes > 0)
        labels: {quota: aperture_quota}

      - record: tenant:barlease_quota_used:ratio
        expr: barlease_tenant_leases_used / (barlease_tenant_leases_limit > 0)
        labels: {quota: max_leases}

      - record: tenant:barlease_quota_used:ratio
        expr: barlease_tenant_connections_used / (barlease_tenant_connections_limit > 0)
        labels: {quota: max_connections}

      - record: meter:barlease_latency_seconds:p99_5m
        expr: histogram_quantile(0.99, rate(barlease_meter_latency_seconds_bucket[5m]))

      # `increase` misses what a meter counted before its first scrape, which can be a whole short
      # run. So a meter that an earlier scrape of its broker lacked counts from zero.
      - record: meter:barlease_missed_deadlines:increase5m
        expr: |
          (
            (barlease_meter_missed_deadlines_total unless barlease_meter_missed_deadlines_total offset 5m)
            and (
              count_over_time(barlease_meter_missed_deadlines_total[5m])
              < on (job, instance) group_left () sum by (job, instance) (sum_over_time(up[5m]))
            )
          )
          or increase(barlease_meter_missed_deadlines_total[5m])

      # A discovered target has no `up` at all once its pod is gone, so this looks back an hour.
      - alert: BarleaseBrokerDown
        expr: max_over_time(up{job="barlease"}[1h]) unless up{job="barlease"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The broker on {{ $labels.instance }} does not answer."
          action: >-
            Running loops go on, but nobody gets a lease. Read the broker's log, and check its config
            with `barleased --check-config`.

      - alert: BarleaseDeviceFailed
        expr: barlease_device_state{state="failed"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} has failed."
          action: >-
            `barlease devices` says why; look for Xid lines in the kernel log. Mend the cause, then run
            `barlease device resume {{ $labels.device }}`.

      # A broker that starts without a GPU does not list it, unless it has buffers there.
      - alert: BarleaseGpuMissing
        expr: |
          group by (job, instance, pci_address) (last_over_time(barlease_device_info{kind="cuda", pci_address!=""}[1d]))
          unless on (job, instance, pci_address) barlease_device_info
          and on (job, instance) up == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The broker on {{ $labels.instance }} no longer finds the GPU at {{ $labels.pci_address }}."
          action: >-
            Run `barlease doctor` and `nvidia-smi`. The broker looks for GPUs only at start-up, so restart
            it once the GPU is back.

      - alert: BarleaseKeeperDown
        expr: 1 - barlease_keeper_up > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Buffers and leases on {{ $labels.instance }} would not outlast its broker."
          action: >-
            Do not restart the broker. `barlease doctor` says what is wrong with its keeper.

      - alert: BarleaseConfigRefused
        expr: barlease_config_refused > 0
        labels: {severity: warning}
        annotations:
          summary: "The broker on {{ $labels.instance }} refused its new config, and runs on with the old."
          action: >-
            `barlease doctor` says why. Mend the file, and reload it before the broker next restarts.

      - alert: BarleaseShareNearlyUsed
        expr: barlease_tenant_share_used / (barlease_tenant_share_limit > 0) > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.tenant }} uses {{ $value | humanizePercentage }} of its share of the broker's
            {{ $labels.pool }} on {{ $labels.instance }}.
          action: >-
            Look for forgotten buffers, leases and sessions with `barlease top`, or raise the host's
            limits on the broker.

      - alert: BarleaseLogLinesDropped
        expr: increase(barlease_log_lines_dropped_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The broker on {{ $labels.instance }} has dropped lines of its log."
          action: >-
            The audit trail has a gap. See whether the log's reader is stuck, or its disk is full.

      - alert: BarleaseBar1NearlyFull
        expr: device:barlease_aperture_used:ratio > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The BAR of {{ $labels.device }} on {{ $labels.instance }} is {{ $value | humanizePercentage }} full."
          action: >-
            Find the holders with `barlease top`, and have them lease few large ranges. If windows are
            only a small part of it, other programs use the rest.

      - alert: BarleaseQuotaNearlyUsed
        expr: tenant:barlease_quota_used:ratio > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.tenant }} uses {{ $value | humanizePercentage }} of its {{ $labels.quota }} on
            {{ with $labels.device }}{{ . }} of {{ end }}{{ $labels.instance }}.
          action: >-
            Look for forgotten buffers, leases and quarantines with `barlease top`, or raise
            {{ $labels.quota }} in the config and reload it.

      - alert: BarleaseQuarantineStuck
        expr: barlease_quarantine_age_seconds > 600
        labels: {severity: warning}
        annotations:
          summary: >-
            A range of {{ $labels.tenant }} on {{ $labels.device }} of {{ $labels.instance }} has been
            quarantined for {{ $value | humanizeDuration }}.
          action: >-
            `barlease quarantine list` shows what it waits for. End that process, or restart its driver
            with take_over. Clear it only once its peer has stopped.

      - alert: BarleaseDeadlinesMissed
        expr: meter:barlease_missed_deadlines:increase5m > 0
        labels: {severity: warning}
        annotations:
          summary: >-
            The loop {{ $labels.meter }} of {{ $labels.tenant }} on {{ $labels.instance }} missed about
            {{ $value | printf "%.0f" }} deadline(s) in 5 minutes.
          action: >-
            Look for another program on its GPU or its CPU core, and for a peer that has stopped.
            `barlease doctor` checks the host.
