apiVersion: v1
kind: Service
metadata:
  {{- include "warpgauge.metadata" . | nindent 2 }}
spec:
  clusterIP: None  # each node is scraped by itself
  selector:
    {{- include "warpgauge.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ int .Values.port }}, targetPort: metrics}
