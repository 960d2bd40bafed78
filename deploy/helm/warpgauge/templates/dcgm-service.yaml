{{- if (.Values.dcgmService).enabled }}
apiVersion: v1
kind: Service
metadata:
  name: {{ quote .Values.dcgmService.name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "warpgauge.labels" . | nindent 4 }}
spec:
  internalTrafficPolicy: Local  # a client means the GPUs of its own node
  # A pod is not ready while no GPU answers, which is when a health monitor needs it most.
  publishNotReadyAddresses: true
  selector:
    {{- include "warpgauge.selector" . | nindent 4 }}
  ports:
    - {name: dcgm, port: {{ int .Values.dcgmService.port }}, targetPort: dcgm}
{{- end }}
