{{- define "warpgauge.name" -}}
{{- $name := ternary .Release.Name (printf "%s-warpgauge" .Release.Name) (contains "warpgauge" .Release.Name) -}}
{{- $name | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{/* For objects outside the release's namespace, where two releases of one name could meet. */}}
{{- define "warpgauge.clusterName" -}}
{{ .Release.Namespace }}:{{ include "warpgauge.name" . }}
{{- end }}

{{- define "warpgauge.selector" -}}
app.kubernetes.io/name: warpgauge
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "warpgauge.labels" -}}
{{ include "warpgauge.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "warpgauge.metadata" -}}
name: {{ include "warpgauge.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "warpgauge.labels" . | nindent 2 }}
{{- end }}

{{- define "warpgauge.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: {{ include "warpgauge.name" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{/* An upgrade must not rename metrics, so it takes the form from the DaemonSet that is there. */}}
{{- define "warpgauge.compat" -}}
{{- if .Values.compat -}}
{{ .Values.compat }}
{{- else if .Release.IsInstall -}}
4.9.0
{{- else -}}
{{- $running := lookup "apps/v1" "DaemonSet" .Release.Namespace (include "warpgauge.name" .) -}}
{{- $form := "" -}}
{{- range dig "spec" "template" "spec" "containers" list $running -}}
{{- range .env -}}
{{- if eq .name "WARPGAUGE_COMPAT" }}{{ $form = .value | default "" }}{{ end -}}
{{- end -}}
{{- end -}}
{{ $form }}
{{- end -}}
{{- end }}

{{/* Each of these three gives "true" or nothing. */}}
{{- define "warpgauge.listsPods" -}}
{{- with .Values.kubernetes }}{{ if or .podLabels .podUid .sharedGpus }}true{{ end }}{{ end -}}
{{- end }}

{{- define "warpgauge.usesApi" -}}
{{- if or (include "warpgauge.listsPods" .) .Values.kubernetes.dra .Values.counters.fromApi }}true{{ end -}}
{{- end }}

{{- define "warpgauge.hasWebConfig" -}}
{{- if or .Values.web.tlsSecret .Values.web.basicAuthUsers }}true{{ end -}}
{{- end }}

{{/* The kubelet has no password or client certificate, so then it can only connect. */}}
{{- define "warpgauge.probe" -}}
{{- if or .web.basicAuthUsers .web.requireClientCertificates -}}
tcpSocket: {port: metrics}
{{- else -}}
httpGet: {path: {{ .path }}, port: metrics, scheme: {{ if .web.tlsSecret }}HTTPS{{ else }}HTTP{{ end }}}
{{- end }}
timeoutSeconds: 5
{{- end }}

{{- define "warpgauge.securityContext" -}}
{{- if .given -}}
{{ toJson .given }}
{{- else -}}
runAsUser: 0  # the kubelet's socket is root's
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
seccompProfile: {type: RuntimeDefault}
capabilities:
  drop: [ALL]
  {{- if .admin }}
  add: [SYS_ADMIN]
  {{- end }}
{{- end }}
{{- end }}

{{- define "warpgauge.check" -}}
{{- if and (.Values.check).enabled (not (has (toString (.Values.check).level) (list "1" "2" "3" "4"))) }}
{{- fail "check.level must be 1, 2, 3 or 4" }}
{{- end }}
{{- if not (has .Values.profilingSource (list "auto" "gpm" "pm" "none")) }}
{{- fail "profilingSource must be auto, gpm, pm or none" }}
{{- end }}
{{- if and .Values.compat (not (regexMatch "^(auto|v?[0-9]+(\\.[0-9]+){1,2})$" (toString .Values.compat))) }}
{{- fail "compat must be auto, or a version of dcgm-exporter such as 4.8.2" }}
{{- end }}
{{- if gt (len (compact (values .Values.counters))) 1 }}
{{- fail "set only one of counters.text, counters.configMap and counters.fromApi" }}
{{- end }}
{{- if and .Values.counters.fromApi (not (regexMatch "^[a-z0-9-]+:[a-z0-9.-]+$" .Values.counters.fromApi)) }}
{{- fail "counters.fromApi must be NAMESPACE:NAME" }}
{{- end }}
{{- with .Values.dcgmService }}
{{- if and .enabled (not (and .name .port)) }}
{{- fail "dcgmService needs a name and a port" }}
{{- end }}
{{- if and .enabled (eq (int .port) (int $.Values.port)) }}
{{- fail "dcgmService.port and port must differ" }}
{{- end }}
{{- end }}
{{- if and .Values.web.requireClientCertificates (not .Values.web.tlsSecret) }}
{{- fail "web.requireClientCertificates needs web.tlsSecret" }}
{{- end }}
{{- if and .Values.state.hostPath (not (isAbs .Values.state.hostPath)) }}
{{- fail "state.hostPath must begin with /, or be empty" }}
{{- end }}
{{- if contains "," (join "" .Values.kubernetes.podLabelAllowlist) }}
{{- fail "a pattern of kubernetes.podLabelAllowlist cannot hold a comma" }}
{{- end }}
{{- end }}
