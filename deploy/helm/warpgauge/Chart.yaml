apiVersion: v2
name: warpgauge
description: GPU telemetry and profiling metrics for Prometheus, one exporter per node
type: application
version: 0.2.0
appVersion: 0.2.0
