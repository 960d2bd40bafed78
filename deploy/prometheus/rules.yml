# Alerts for warpgauge; docs/guides/alerts.md says what each means and what to do.
# GPU_I_ID is in every grouping that can concern a MIG instance, and is empty for a whole GPU.
groups:
  - name: warpgauge
    rules:
      - alert: GpuLost
        expr: max by (job, instance, gpu, UUID) (warpgauge_field_missing{reason="gpu_lost"})
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: GPU {{ $labels.gpu }} of {{ $labels.instance }} is lost.
          description: Drain the node, then reset the GPU or reboot.

      # Not increase(): a code's series starts at 1, and the GPU stays broken after any window.
      - alert: GpuGraveXid
        expr: |
          max by (job, instance, gpu, UUID, xid) (warpgauge_xid_total{
            xid=~"46|48|54|62|64|74|79|95|109|110|119|120|136|140|14[2-9]|15[014568]|167|17[1-3]"})
          and on (job, instance, UUID) warpgauge_gpu_health == 2
          unless on (job, instance, UUID) warpgauge_field_missing{reason="gpu_lost"}
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: GPU {{ $labels.gpu }} of {{ $labels.instance }} has failed after Xid {{ $labels.xid }}.
          description: Drain the GPU. `warpgauge health` says whether it needs a reset, a reboot or service.

      - alert: GpuFailed
        expr: |
          max by (job, instance, gpu, UUID) (warpgauge_gpu_health) == 2
          unless on (job, instance, UUID) warpgauge_field_missing{reason="gpu_lost"}
          unless on (job, instance, UUID) warpgauge_xid_total{
            xid=~"46|48|54|62|64|74|79|95|109|110|119|120|136|140|14[2-9]|15[014568]|167|17[1-3]"}
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: GPU {{ $labels.gpu }} of {{ $labels.instance }} has failed a health check.
          description: Drain the GPU. `warpgauge health` names the check.

      - alert: GpuMissing
        expr: max by (job, instance, UUID, pci_bus_id) (warpgauge_gpu_missing)
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: The GPU at {{ $labels.pci_bus_id }} of {{ $labels.instance }} is missing.
          description: Drain and power-cycle the node. If the GPU was removed on purpose, run `warpgauge health forget`.

      # A GPU has no series of its own while the driver lists none, but its incident still counts.
      - alert: GpuNodeFailed
        expr: |
          max by (job, instance) (warpgauge_node_health) == 2
          unless on (job, instance) (warpgauge_gpu_health == 2 or warpgauge_gpu_missing)
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: A GPU of {{ $labels.instance }} has failed, and the driver does not list it now.
          description: Drain the node. `warpgauge health` names the GPU and the remedy.

      # A warning that needs no operator lapses after 10 minutes.
      - alert: GpuWarning
        expr: |
          max by (job, instance, gpu, UUID) (warpgauge_gpu_health) == 1
          unless on (job, instance) warpgauge_gpus_working == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: GPU {{ $labels.gpu }} of {{ $labels.instance }} has a lasting health warning.
          description: '`warpgauge health` gives the evidence and the remedy.'

      # A GPU that has a verdict has an alert for it. The second half is for GPUs with no series.
      - alert: GpuHealthUnknown
        expr: |
          (
            max by (job, instance, gpu, UUID) (warpgauge_gpu_health_unknown) > 0
            unless on (job, instance, UUID) warpgauge_gpu_health
            or on (job, instance) max by (job, instance) (warpgauge_node_health) == 3
          )
          unless on (job, instance) warpgauge_gpu_health_unknown{reason="released"}
          unless on (job, instance) warpgauge_gpus_working == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The health of {{ with $labels.gpu }}GPU {{ . }}{{ else }}a GPU{{ end }} of {{ $labels.instance }} cannot be judged.
          description: A fault could pass unseen. `warpgauge health` says which evidence is missing.

      # Not increase(): the series is absent until there is a gap, and may appear with a long one.
      - alert: GpuXidsUnwatched
        expr: |
          max by (job, instance, gpu, UUID) (
            warpgauge_xid_unwatched_seconds - (
              last_over_time(warpgauge_xid_unwatched_seconds[1d] offset 1h)
              or warpgauge_xid_unwatched_seconds * 0)
          ) > 300
        labels:
          severity: info
        annotations:
          summary: Xids of GPU {{ $labels.gpu }} of {{ $labels.instance }} went unwatched for over 5 minutes.
          description: Look for Xids in the kernel log, and let warpgauge read that log.

      # The reason is left out of the labels, since it can change with each attempt to recover.
      - alert: GpuProfilingStalled
        expr: |
          max by (job, instance, gpu, UUID, GPU_I_ID) (warpgauge_field_missing{
            field=~"(?i)DCGM_FI_PROF_.*", reason=~"stalled|implausible|hung|crashed|error"})
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Profiling of GPU {{ $labels.gpu }} of {{ $labels.instance }} has stalled.
          description: Rebuilding the session has not helped. `warpgauge doctor` gives the cause.

      - alert: GpuDriverUnavailable
        expr: |
          max by (job, instance) (warpgauge_gpus_working) == 0
          unless on (job, instance) warpgauge_field_missing{reason=~"gpu_lost|released"}
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: No GPU of {{ $labels.instance }} gives readings.
          description: The driver is absent, mismatched or hung. `warpgauge doctor` says which.

      - alert: GpuExporterDown
        expr: |
          max by (job, instance) (up) == 0
          and on (job, instance) last_over_time(warpgauge_build_info[1d])
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: warpgauge on {{ $labels.instance }} cannot be scraped.
          description: No other GPU alert can fire for this node. See the target's error in Prometheus.

      - alert: GpuExporterTrouble
        expr: max by (job, instance, part) (warpgauge_trouble) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: warpgauge on {{ $labels.instance }} cannot use its {{ $labels.part }}.
          description: It keeps trying. `warpgauge doctor` names the path and the error.

      - alert: GpuSlow
        expr: max by (job, instance, gpu, UUID) (warpgauge_gpu_lag_ratio)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: GPU {{ $labels.gpu }} of {{ $labels.instance }} lags {{ $value | humanizePercentage }} behind its job.
          description: It may hold back the job's other GPUs. `warpgauge top` gives the evidence.

      # The info series say what is allocated: a `pod` label may be the exporter's own pod.
      # A MIG instance has no utilisation and an old GPU no profiling, so either will do.
      - alert: GpuAllocatedButIdle
        expr: |
          max by (job, instance, gpu, UUID, GPU_I_ID) (
            DCGM_FI_DEV_GPU_UTIL / 100
            or DCGM_FI_DEV_GPU_UTIL_RATIO
            or rate(warpgauge_active_seconds_total{unit="graphics"}[5m])
              / (rate(warpgauge_profiled_seconds_total{unit="graphics"}[5m]) > 0)
          ) < 0.01
          and on (job, instance, UUID, GPU_I_ID) (warpgauge_pod_info or warpgauge_job_info)
          or max by (job, instance, gpu, UUID, GPU_I_ID) (warpgauge_gpu_finding{finding="held_idle"})
        for: 30m
        labels:
          severity: info
        annotations:
          summary: GPU {{ $labels.gpu }} of {{ $labels.instance }} is allocated but idle.
          description: warpgauge_pod_info, warpgauge_job_info or `warpgauge top` names who holds it.

      # Before Hopper, it needs DCGM_FI_PROF_SM_ACTIVE in the counters file.
      - alert: GpuBusyOnFewSMs
        expr: |
          max by (job, instance, gpu, UUID, GPU_I_ID) (
            rate(warpgauge_active_seconds_total{unit="sm"}[5m])
              / (rate(warpgauge_profiled_seconds_total{unit="sm"}[5m]) > 0)
          ) < 0.1
          and max by (job, instance, gpu, UUID, GPU_I_ID) (
            rate(warpgauge_active_seconds_total{unit="graphics"}[5m])
              / (rate(warpgauge_profiled_seconds_total{unit="graphics"}[5m]) > 0)
          ) > 0.9
          or max by (job, instance, gpu, UUID, GPU_I_ID) (warpgauge_gpu_finding{finding="few_sms"})
        for: 30m
        labels:
          severity: info
        annotations:
          summary: GPU {{ $labels.gpu }} of {{ $labels.instance }} is busy on few multiprocessors.
          description: Its kernels are small, or wait on a peer. `warpgauge record` shows more.
