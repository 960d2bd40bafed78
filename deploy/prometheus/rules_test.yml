# Run with: promtool test rules rules_test.yml
# Each case lists every alert that fires, so a wrong one fails it too.
rule_files: [rules.yml]
evaluation_interval: 1m
tests:
  - name: a lost GPU raises one alert, whatever else follows from it
    interval: 1m
    input_series:
      - series: warpgauge_field_missing{instance="a", gpu="0", UUID="GPU-0", field="DCGM_FI_PROF_SM_ACTIVE", reason="gpu_lost"}
        values: 1x20 stale
      - series: warpgauge_field_missing{instance="a", gpu="0", UUID="GPU-0", field="DCGM_FI_DEV_GPU_TEMP", reason="gpu_lost"}
        values: 1x20 stale
      - series: warpgauge_xid_total{instance="a", gpu="0", UUID="GPU-0", xid="79"}
        values: 1x30
      - series: warpgauge_gpu_health{instance="a", gpu="0", UUID="GPU-0"}
        values: 2x20 0x10
      - series: warpgauge_gpus_working{instance="a"}
        values: 0x20 1x10
    promql_expr_test:
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 0m
        exp_samples: []
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - labels: '{alertname="GpuLost", instance="a", gpu="0", UUID="GPU-0"}'
            value: 1
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 22m
        exp_samples: []

  - name: the first grave Xid fires until the GPU is repaired, and an application's never
    interval: 1m
    input_series:
      - series: warpgauge_xid_total{instance="a", gpu="0", UUID="GPU-0", xid="48"}
        values: _x5 1x60
      - series: warpgauge_xid_total{instance="a", gpu="0", UUID="GPU-0", xid="31"}
        values: 1+1x60
      - series: warpgauge_gpu_health{instance="a", gpu="0", UUID="GPU-0"}
        values: 0x4 2x45 0x10
      - series: warpgauge_xid_total{instance="a", gpu="1", UUID="GPU-1", xid="13"}
        values: 1+1x60
      - series: warpgauge_gpu_health{instance="a", gpu="1", UUID="GPU-1"}
        values: 0x60
    promql_expr_test:
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - labels: '{alertname="GpuGraveXid", instance="a", gpu="0", UUID="GPU-0", xid="48"}'
            value: 1
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - labels: '{alertname="GpuGraveXid", instance="a", gpu="0", UUID="GPU-0", xid="48"}'
            value: 1
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 52m
        exp_samples: []

  - name: a failure without a grave Xid
    interval: 1m
    input_series:
      - series: warpgauge_gpu_health{instance="a", gpu="0", UUID="GPU-0"}
        values: 2x5
      - series: warpgauge_xid_total{instance="a", gpu="0", UUID="GPU-0", xid="31"}
        values: 1x5
      - series: warpgauge_gpu_health{instance="a", gpu="1", UUID="GPU-1"}
        values: 1x5
    promql_expr_test:
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples:
          - labels: '{alertname="GpuFailed", instance="a", gpu="0", UUID="GPU-0"}'
            value: 1

  - name: a failed node raises one alert; a misses a GPU, b has a failed one, and c lists none
    interval: 1m
    input_series:
      - series: warpgauge_gpu_missing{instance="a", UUID="GPU-7", pci_bus_id="00000000:17:00.0"}
        values: 1x5 stale
      - series: warpgauge_node_health{instance="a"}
        values: 2x5 0x5
      - series: warpgauge_gpu_health{instance="b", gpu="0", UUID="GPU-0"}
        values: 2x5 0x5
      - series: warpgauge_node_health{instance="b"}
        values: 2x5 0x5
      - series: warpgauge_node_health{instance="c"}
        values: 2x5 0x5
    promql_expr_test:
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 0m
        exp_samples: []
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples:
          - labels: '{alertname="GpuMissing", instance="a", UUID="GPU-7", pci_bus_id="00000000:17:00.0"}'
            value: 1
          - labels: '{alertname="GpuFailed", instance="b", gpu="0", UUID="GPU-0"}'
            value: 1
          - labels: '{alertname="GpuNodeFailed", instance="c"}'
            value: 1
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 7m
        exp_samples: []

  - name: a warning fires only if it lasts
    interval: 1m
    input_series:
      - series: warpgauge_gpu_health{instance="a", gpu="0", UUID="GPU-0"}
        values: 1x20 0x5
      - series: warpgauge_gpu_health_unknown{instance="a", gpu="0", UUID="GPU-0", reason="error"}
        values: 9x20 stale
      - series: warpgauge_gpu_health{instance="a", gpu="1", UUID="GPU-1"}
        values: 1x10 0x15
    promql_expr_test:
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples:
          - labels: '{alertname="GpuWarning", instance="a", gpu="0", UUID="GPU-0"}'
            value: 1
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 22m
        exp_samples: []

  - name: unknown health; a's reason changes, b has no series for the GPU, and c has released one
    interval: 1m
    input_series:
      - series: warpgauge_gpu_health_unknown{instance="a", gpu="0", UUID="GPU-0", reason="error"}
        values: 2x7 stale
      - series: warpgauge_gpu_health_unknown{instance="a", gpu="0", UUID="GPU-0", reason="no_permission"}
        values: _x8 2x12 stale
      - series: warpgauge_node_health{instance="a"}
        values: 3x20 0x5
      - series: warpgauge_node_health{instance="b"}
        values: 3x20 0x5
      - series: warpgauge_node_health{instance="c"}
        values: 3x25
      - series: warpgauge_gpu_health_unknown{instance="c", gpu="0", UUID="GPU-0", reason="released"}
        values: 30x25
    promql_expr_test:
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 14m
        exp_samples: []
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples:
          - labels: '{alertname="GpuHealthUnknown", instance="a", gpu="0", UUID="GPU-0"}'
            value: 1
          - labels: '{alertname="GpuHealthUnknown", instance="b"}'
            value: 1
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 22m
        exp_samples: []

  - name: a node without a driver raises one alert, whatever its health
    interval: 1m
    input_series:
      - series: warpgauge_gpus_working{instance="a"}
        values: 0x20
      - series: warpgauge_node_health{instance="a"}
        values: 3x20
      - series: warpgauge_gpus_working{instance="b"}
        values: 0x20
      - series: warpgauge_gpu_health{instance="b", gpu="0", UUID="GPU-0"}
        values: 1x20
    promql_expr_test:
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - labels: '{alertname="GpuDriverUnavailable", instance="a"}'
            value: 1
          - labels: '{alertname="GpuDriverUnavailable", instance="b"}'
            value: 1

  - name: a gap in watching Xids fires for an hour; GPU 1's is short, and an outage repeats none
    interval: 1m
    input_series:
      - series: warpgauge_xid_unwatched_seconds{instance="a", gpu="0", UUID="GPU-0"}
        values: _x5 900x70 stale _x60 900x10 1300x10
      - series: warpgauge_xid_unwatched_seconds{instance="a", gpu="1", UUID="GPU-1"}
        values: 20x160
    promql_expr_test:
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - labels: '{alertname="GpuXidsUnwatched", instance="a", gpu="0", UUID="GPU-0"}'
            value: 1
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 66m
        exp_samples: []
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 142m
        exp_samples: []
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 152m
        exp_samples:
          - labels: '{alertname="GpuXidsUnwatched", instance="a", gpu="0", UUID="GPU-0"}'
            value: 1

  - name: trouble names its part, if it lasts
    interval: 1m
    input_series:
      - series: warpgauge_trouble{instance="a", part="health_state"}
        values: 1x8 0x5
      - series: warpgauge_trouble{instance="a", part="job_records"}
        values: 1x3 0x10
      - series: warpgauge_trouble{instance="a", part="control_socket"}
        values: 0x13
    promql_expr_test:
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples: []
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - labels: '{alertname="GpuExporterTrouble", instance="a", part="health_state"}'
            value: 1
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: []

  - name: a stall fires if it lasts, even as its reason changes
    interval: 1m
    input_series:
      - series: warpgauge_field_missing{instance="a", gpu="0", UUID="GPU-0", GPU_I_ID="1", field="DCGM_FI_PROF_SM_ACTIVE", reason="stalled"}
        values: 1x2 stale
      - series: warpgauge_field_missing{instance="a", gpu="0", UUID="GPU-0", GPU_I_ID="1", field="DCGM_FI_PROF_SM_ACTIVE", reason="crashed"}
        values: _x3 1x5 stale
      - series: warpgauge_field_missing{instance="a", gpu="1", UUID="GPU-1", field="DCGM_FI_PROF_SM_ACTIVE", reason="stalled"}
        values: 1x3 stale
      - series: warpgauge_field_missing{instance="a", gpu="2", UUID="GPU-2", field="DCGM_FI_PROF_SM_ACTIVE", reason="paused"}
        values: 1x10
      - series: warpgauge_field_missing{instance="a", gpu="3", UUID="GPU-3", field="DCGM_FI_PROF_SM_ACTIVE", reason="unsupported"}
        values: 1x10
    promql_expr_test:
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples: []
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - labels: '{alertname="GpuProfilingStalled", instance="a", gpu="0", UUID="GPU-0", GPU_I_ID="1"}'
            value: 1
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: []

  - name: no driver, unlike GPUs released for maintenance
    interval: 1m
    input_series:
      - series: warpgauge_gpus_working{instance="a"}
        values: 0x15
      - series: warpgauge_gpus_working{instance="b"}
        values: 0x15
      - series: warpgauge_field_missing{instance="b", gpu="0", UUID="GPU-0", field="DCGM_FI_PROF_SM_ACTIVE", reason="released"}
        values: 1x15
    promql_expr_test:
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples:
          - labels: '{alertname="GpuDriverUnavailable", instance="a"}'
            value: 1

  - name: only our own targets count as down
    interval: 1m
    input_series:
      - series: up{instance="a"}
        values: 1 0x20
      - series: warpgauge_build_info{instance="a"}
        values: 1 stale
      - series: up{instance="b"}
        values: 0x20
    promql_expr_test:
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - labels: '{alertname="GpuExporterDown", instance="a"}'
            value: 1

  - name: idle is told from the utilisation ratio of 4.9.0 too; GPU 1 works
    interval: 1m
    input_series:
      - series: DCGM_FI_DEV_GPU_UTIL_RATIO{instance="a", gpu="0", UUID="GPU-0", hostname="a"}
        values: 0x40
      - series: DCGM_FI_DEV_GPU_UTIL_RATIO{instance="a", gpu="1", UUID="GPU-1", hostname="a"}
        values: 0.5x40
      - series: warpgauge_job_info{instance="a", gpu="0", UUID="GPU-0", hpc_job="7"}
        values: 1x40
      - series: warpgauge_job_info{instance="a", gpu="1", UUID="GPU-1", hpc_job="7"}
        values: 1x40
    promql_expr_test:
      - expr: count by (alertname, gpu) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - labels: '{alertname="GpuAllocatedButIdle", gpu="0"}'
            value: 1

  - name: idle counts if allocated and measured; GPU 1 is free, 2 copies and 3 has no readings
    interval: 1m
    input_series:
      - series: DCGM_FI_DEV_GPU_UTIL{instance="a", gpu="0", UUID="GPU-0", hpc_job="7"}
        values: 0x40 90x5
      - series: DCGM_FI_DEV_GPU_UTIL{instance="a", gpu="0", UUID="GPU-0", hpc_job="8"}
        values: 0x40 90x5
      - series: warpgauge_job_info{instance="a", gpu="0", UUID="GPU-0", hpc_job="7"}
        values: 1x60
      - series: warpgauge_job_info{instance="a", gpu="0", UUID="GPU-0", hpc_job="8"}
        values: 1x60
      - series: DCGM_FI_DEV_GPU_UTIL{instance="a", gpu="1", UUID="GPU-1", pod="warpgauge-x"}
        values: 0x60
      - series: DCGM_FI_DEV_GPU_UTIL{instance="a", gpu="2", UUID="GPU-2"}
        values: 99x60
      - series: warpgauge_active_seconds_total{instance="a", gpu="2", UUID="GPU-2", unit="graphics"}
        values: 0+0x60
      - series: warpgauge_profiled_seconds_total{instance="a", gpu="2", UUID="GPU-2", unit="graphics"}
        values: 0+60x60
      - series: warpgauge_pod_info{instance="a", gpu="2", UUID="GPU-2", pod="copy"}
        values: 1x60
      - series: warpgauge_active_seconds_total{instance="a", gpu="3", UUID="GPU-3", unit="graphics"}
        values: 0+0x60
      - series: warpgauge_profiled_seconds_total{instance="a", gpu="3", UUID="GPU-3", unit="graphics"}
        values: 0+0x60
      - series: warpgauge_pod_info{instance="a", gpu="3", UUID="GPU-3", pod="blind"}
        values: 1x60
    promql_expr_test:
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 29m
        exp_samples: []
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - labels: '{alertname="GpuAllocatedButIdle", instance="a", gpu="0", UUID="GPU-0"}'
            value: 1
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 42m
        exp_samples: []

  - name: MIG instances are judged one by one; 1 is idle, 2 is free and 3 uses few SMs
    interval: 1m
    input_series:
      - series: warpgauge_active_seconds_total{instance="a", gpu="0", UUID="GPU-0", unit="graphics", GPU_I_ID="1"}
        values: 0+0x60
      - series: warpgauge_profiled_seconds_total{instance="a", gpu="0", UUID="GPU-0", unit="graphics", GPU_I_ID="1"}
        values: 0+60x60
      - series: warpgauge_active_seconds_total{instance="a", gpu="0", UUID="GPU-0", unit="sm", GPU_I_ID="1"}
        values: 0+0x60
      - series: warpgauge_profiled_seconds_total{instance="a", gpu="0", UUID="GPU-0", unit="sm", GPU_I_ID="1"}
        values: 0+60x60
      - series: warpgauge_pod_info{instance="a", gpu="0", UUID="GPU-0", GPU_I_ID="1", pod="idle"}
        values: 1x60
      - series: warpgauge_active_seconds_total{instance="a", gpu="0", UUID="GPU-0", unit="graphics", GPU_I_ID="2"}
        values: 0+0x60
      - series: warpgauge_profiled_seconds_total{instance="a", gpu="0", UUID="GPU-0", unit="graphics", GPU_I_ID="2"}
        values: 0+60x60
      - series: warpgauge_active_seconds_total{instance="a", gpu="0", UUID="GPU-0", unit="graphics", GPU_I_ID="3"}
        values: 0+59x60
      - series: warpgauge_profiled_seconds_total{instance="a", gpu="0", UUID="GPU-0", unit="graphics", GPU_I_ID="3"}
        values: 0+60x60
      - series: warpgauge_active_seconds_total{instance="a", gpu="0", UUID="GPU-0", unit="sm", GPU_I_ID="3"}
        values: 0+1x60
      - series: warpgauge_profiled_seconds_total{instance="a", gpu="0", UUID="GPU-0", unit="sm", GPU_I_ID="3"}
        values: 0+60x60
      - series: warpgauge_pod_info{instance="a", gpu="0", UUID="GPU-0", GPU_I_ID="3", pod="small"}
        values: 1x60
    promql_expr_test:
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - labels: '{alertname="GpuAllocatedButIdle", instance="a", gpu="0", UUID="GPU-0", GPU_I_ID="1"}'
            value: 1
          - labels: '{alertname="GpuBusyOnFewSMs", instance="a", gpu="0", UUID="GPU-0", GPU_I_ID="3"}'
            value: 1

  - name: few SMs is judged over the measured time; GPU 1 is well used but seldom measured
    interval: 1m
    input_series:
      - series: warpgauge_active_seconds_total{instance="a", gpu="0", UUID="GPU-0", unit="graphics"}
        values: 0+29x60
      - series: warpgauge_profiled_seconds_total{instance="a", gpu="0", UUID="GPU-0", unit="graphics"}
        values: 0+30x60
      - series: warpgauge_active_seconds_total{instance="a", gpu="0", UUID="GPU-0", unit="sm"}
        values: 0+1x60
      - series: warpgauge_profiled_seconds_total{instance="a", gpu="0", UUID="GPU-0", unit="sm"}
        values: 0+30x60
      - series: warpgauge_active_seconds_total{instance="a", gpu="1", UUID="GPU-1", unit="graphics"}
        values: 0+59x60
      - series: warpgauge_profiled_seconds_total{instance="a", gpu="1", UUID="GPU-1", unit="graphics"}
        values: 0+60x60
      - series: warpgauge_active_seconds_total{instance="a", gpu="1", UUID="GPU-1", unit="sm"}
        values: 0+3x60
      - series: warpgauge_profiled_seconds_total{instance="a", gpu="1", UUID="GPU-1", unit="sm"}
        values: 0+4x60
    promql_expr_test:
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 29m
        exp_samples: []
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - labels: '{alertname="GpuBusyOnFewSMs", instance="a", gpu="0", UUID="GPU-0"}'
            value: 1

  - name: each finding raises one alert once it has lasted, though its cause changes
    interval: 1m
    input_series:
      - series: warpgauge_gpu_lag_ratio{instance="a", gpu="0", UUID="GPU-0", cause="heat"}
        values: 0.4x2 stale
      - series: warpgauge_gpu_lag_ratio{instance="a", gpu="0", UUID="GPU-0", cause="power"}
        values: _x3 0.3x5 stale
      - series: warpgauge_gpu_finding{instance="a", gpu="1", UUID="GPU-1", GPU_I_ID="3", finding="held_idle"}
        values: 1x40
      - series: warpgauge_gpu_finding{instance="a", gpu="2", UUID="GPU-2", finding="few_sms"}
        values: 1x40
    promql_expr_test:
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - labels: '{alertname="GpuSlow", instance="a", gpu="0", UUID="GPU-0"}'
            value: 1
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 31m
        exp_samples:
          - labels: '{alertname="GpuAllocatedButIdle", instance="a", gpu="1", UUID="GPU-1", GPU_I_ID="3"}'
            value: 1
          - labels: '{alertname="GpuBusyOnFewSMs", instance="a", gpu="2", UUID="GPU-2"}'
            value: 1
