{{- if include "warpgauge.hasWebConfig" . }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "warpgauge.name" . }}-web
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "warpgauge.labels" . | nindent 4 }}
stringData:
  web-config.yaml: |
    {{- if .Values.web.tlsSecret }}
    tls_server_config:
      cert_file: ../tls/tls.crt
      key_file: ../tls/tls.key
      {{- if .Values.web.requireClientCertificates }}
      client_ca_file: ../tls/ca.crt
      client_auth_type: RequireAndVerifyClientCert
      {{- end }}
    {{- end }}
    {{- with .Values.web.basicAuthUsers }}
    basic_auth_users: {{ toJson . }}
    {{- end }}
{{- end }}
