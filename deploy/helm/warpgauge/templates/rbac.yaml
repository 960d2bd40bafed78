{{- $name := include "warpgauge.clusterName" . | quote }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "warpgauge.metadata" . | nindent 2 }}
automountServiceAccountToken: false
{{- if or (include "warpgauge.listsPods" .) .Values.kubernetes.dra }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "warpgauge.labels" . | nindent 4 }}
rules:
  {{- if include "warpgauge.listsPods" . }}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  {{- end }}
  {{- if .Values.kubernetes.dra }}
  - {apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [list]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "warpgauge.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
{{ include "warpgauge.subjects" . }}
{{- end }}
{{- if .Values.counters.fromApi }}
{{- $place := splitList ":" .Values.counters.fromApi }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ first $place | quote }}
  labels:
    {{- include "warpgauge.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ last $place | quote }}], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ first $place | quote }}
  labels:
    {{- include "warpgauge.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
{{ include "warpgauge.subjects" . }}
{{- end }}
