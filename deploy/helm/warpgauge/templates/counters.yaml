{{- if .Values.counters.text }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "warpgauge.metadata" . | nindent 2 }}
data:
  metrics: {{ toJson .Values.counters.text }}
{{- end }}
