version: 1
metrics:
  fields:
    - &row {name: DCGM_FI_DEV_GPU_TEMP, prometheusType: gauge, help: A reading.}
    - {<<: *row, name: DCGM_FI_DEV_POWER_USAGE}
  enableExporterMetrics: true
collection:
  interval: 20s
  retention: &kept {maxAge: 2m, maxSamples: 5}
  watchGroups:
    - {name: quick, interval: 1500ms, fields: ["*_POWER_*"], retention: *kept}
server: {maxConcurrentScrapes: 4}
sources: {dcgm: {detectBindUnbind: {enabled: true, pollInterval: 3s}}}
