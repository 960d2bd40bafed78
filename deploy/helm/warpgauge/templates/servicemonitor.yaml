{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "warpgauge.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "warpgauge.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      scheme: {{ if .Values.web.tlsSecret }}https{{ else }}http{{ end }}
      interval: {{ quote .Values.serviceMonitor.interval }}
      {{- with .Values.serviceMonitor.tlsConfig }}
      tlsConfig: {{ toJson . }}
      {{- end }}
      {{- with .Values.serviceMonitor.basicAuth }}
      basicAuth: {{ toJson . }}
      {{- end }}
      # pod, namespace and container name the workload, and a free GPU must not get the exporter's.
      # Honouring labels would let a pod's own `job` or `instance` label replace the target's.
      honorLabels: false
      relabelings:
        - {action: labeldrop, regex: pod|namespace|container}
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
{{- end }}
