version: 2
metrics:
  fields:
    - {name: DCGM_FI_DEV_GPU_TEMP, prometheusType: gauge, help: How warm it is.}
    - {name: DCGM_FI_DEV_POWER_USAGE, prometheusType: gauge, help: What it draws.}
sources: &history {dcgm: {watch: {maxKeepAge: 2m, maxKeepSamples: 5}}}
collections:
  - {name: all, every: 20s, metrics: {include: ["*"]}}
  - {name: quick, every: 1500ms, metrics: {include: ["*_POWER_*"]}, sources: *history}
