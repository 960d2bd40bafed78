version: 2
metrics:
  - name: everything
    fields:
      - name: DCGM_FI_DEV_GPU_TEMP
        prometheus_type: gauge
        help: How warm it is.
      - name: DCGM_FI_DEV_POWER_USAGE
        prometheus_type: gauge
        help: What it draws, in watts.
      - name: DCGM_EXP_XID_ERRORS_COUNT
        prometheus_type: gauge
        help: Recent Xids.
    every: 20s
    overrides:
      - name: quick
        match: ["/.*_POWER_.*/"]
        every: 1500ms
        sources:
          dcgm:
            watch:
              max_keep_age: 2m
              max_keep_samples: 5
      - match: ["DCGM_EXP_*_COUNT"]
        window: 7m
    entities:
      gpu:
        policy: explicit
        gpus: [3, 0, 2]
        instances: all
      switch:
        indices: [0]
        links: none
      cpu:
        indices: all
        cores: [1]
    enrichment:
      kubernetes: true
      container: false
      dra: auto
      hpc_jobs: auto
outputs:
  main:
    type: prometheus
    schema: dcgm/v1
    listen: "127.0.0.1:9555"
sources:
  dcgm:
    hostengine: unix://engine.sock
    cleanup_timeout: 1m
    watch:
      max_keep_age: 1h
      max_keep_samples: 9
    detect_bind_unbind:
      enabled: true
      every: 3s
    embedded_log:
      level: warn
      file: stdout
  kubernetes:
    pod_resources_socket: kubelet.sock
    gpu_id_type: device-name
    additional_resource_names: [a.example/gpu, b.example/gpu]
    virtual_gpus: true
    pod_uid: true
    pod_labels:
      enabled: true
      allow: ["^app$", "^x{1,2}$"]
  container:
    runtime_socket: runtime.sock
  dra:
    mode: kubernetes
  hpc_jobs:
    mapping_dir: jobs
    max_file_bytes: 100
    max_job_id_bytes: 10
    max_jobs_per_file: 3
server:
  max_concurrent_scrapes: 4
  read_timeout: 3s
  write_timeout: 40s
  systemd_socket: true
  web_config_file: /absent/web.yaml
  health_require_gpus: true
  profiling: true
observability:
  metrics:
    enabled: true
  logs:
    format: json
    level: debug
debug_dump:
  enabled: true
  directory: dumps
  retention: 90m
  compression: false
  min_interval: 2m
  max_file_bytes: 1
  max_total_bytes: 2
  max_files: 3
