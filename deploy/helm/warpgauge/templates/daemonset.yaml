{{- include "warpgauge.check" . }}
{{- $name := include "warpgauge.name" . }}
{{- $image := printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) }}
{{- $mountsCounters := or .Values.counters.text .Values.counters.configMap }}
{{- $dcgm := .Values.dcgmService | default dict }}
{{- $settings := dict
  "DCGM_EXPORTER_LISTEN" (printf ":%d" (int .Values.port))
  "DCGM_EXPORTER_INTERVAL" (int .Values.collectIntervalMs)
  "DCGM_EXPORTER_COLLECTORS" (and $mountsCounters "/etc/warpgauge/counters/metrics")
  "DCGM_EXPORTER_CONFIGMAP_DATA" .Values.counters.fromApi
  "DCGM_EXPORTER_WEB_CONFIG_FILE" (and (include "warpgauge.hasWebConfig" .) "/etc/warpgauge/web/web-config.yaml")
  "DCGM_EXPORTER_KUBERNETES" true
  "DCGM_EXPORTER_KUBERNETES_ENABLE_POD_LABELS" .Values.kubernetes.podLabels
  "DCGM_EXPORTER_KUBERNETES_POD_LABEL_ALLOWLIST_REGEX" (join "," .Values.kubernetes.podLabelAllowlist)
  "DCGM_EXPORTER_KUBERNETES_ENABLE_POD_UID" .Values.kubernetes.podUid
  "KUBERNETES_VIRTUAL_GPUS" .Values.kubernetes.sharedGpus
  "KUBERNETES_ENABLE_DRA" .Values.kubernetes.dra
  "NVIDIA_RESOURCE_NAMES" (join "," .Values.kubernetes.resourceNames)
  "NVIDIA_MIG_MONITOR_DEVICES" (and .Values.mig "all")
  "WARPGAUGE_COMPAT" (include "warpgauge.compat" .)
  "WARPGAUGE_DCGM_ADDRESS" (and $dcgm.enabled (printf ":%d" (int $dcgm.port)))
  "WARPGAUGE_DCGM_TRUST" (and $dcgm.enabled (join "," $dcgm.trusted))
  "WARPGAUGE_PROFILING_SOURCE" .Values.profilingSource
  "WARPGAUGE_PROCESS_METRICS" (int .Values.processMetrics)
  "WARPGAUGE_STATE_DIR" "/var/lib/warpgauge"
  "WARPGAUGE_KMSG" (ternary "/dev/kmsg" "none" (eq (toString .Values.securityContext.privileged) "true"))
}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "warpgauge.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "warpgauge.selector" . | nindent 6 }}
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels:
        {{- include "warpgauge.labels" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: {{ not (empty (include "warpgauge.usesApi" .)) }}
      {{- if or .Values.kubernetes.sharedGpus (int .Values.processMetrics) }}
      hostPID: true
      {{- end }}
      {{- with .Values.runtimeClassName }}
      runtimeClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      affinity: {{ toJson .Values.affinity }}
      tolerations: {{ toJson .Values.tolerations }}
      {{- $ownsState := and .Values.state.hostPath (hasKey .Values.securityContext "runAsUser") }}
      {{- if or $ownsState (.Values.check).enabled }}
      initContainers:
      {{- end }}
        {{- if $ownsState }}
        # The kubelet makes the folder for root, and the engine has no capability to get round that.
        - name: own-state
          image: {{ quote $image }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [chown, -R, {{ int64 .Values.securityContext.runAsUser | quote }}, /var/lib/warpgauge]
          env:
            - {name: NVIDIA_VISIBLE_DEVICES, value: void}
          resources: {{ toJson .Values.resources }}
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            capabilities: {drop: [ALL], add: [CHOWN, DAC_OVERRIDE]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/warpgauge}
        {{- end }}
        {{- if (.Values.check).enabled }}
        - name: check
          image: {{ quote $image }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          # Status 2 is a failure. A busy GPU, which is not tested, must not keep the exporter away.
          command:
            - sh
            - -c
            - warpgauge check --state-dir "$WARPGAUGE_STATE_DIR" "$@"; {{ ternary "test $? != 2" "true" .Values.check.blocks }}
            - check
          args: {{ concat (list "--level" (toString .Values.check.level)) (toStrings .Values.check.extraArgs) | toJson }}
          env:
            {{- range $variable, $value := pick $settings "NVIDIA_MIG_MONITOR_DEVICES" "WARPGAUGE_STATE_DIR" "WARPGAUGE_KMSG" }}
            {{- if $value }}
            - {name: {{ $variable }}, value: {{ toString $value | toJson }}}
            {{- end }}
            {{- end }}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          resources: {{ toJson .Values.check.resources }}
          securityContext:
            {{- include "warpgauge.securityContext" (dict "given" .Values.securityContext "admin" .Values.mig) | nindent 12 }}
          volumeMounts:
            - {name: state, mountPath: /var/lib/warpgauge}
            - {name: tmp, mountPath: /tmp}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
        {{- end }}
      containers:
        - name: warpgauge
          image: {{ quote $image }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: {{ toJson .Values.extraArgs }}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            {{- range $variable, $value := $settings }}
            {{- if $value }}
            - {name: {{ $variable }}, value: {{ toString $value | toJson }}}
            {{- end }}
            {{- end }}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: {{ int .Values.port }}}
            {{- if $dcgm.enabled }}
            - {name: dcgm, containerPort: {{ int $dcgm.port }}}
            {{- end }}
          livenessProbe:
            {{- include "warpgauge.probe" (dict "web" .Values.web "path" "/health") | nindent 12 }}
          readinessProbe:
            {{- include "warpgauge.probe" (dict "web" .Values.web "path" "/ready") | nindent 12 }}
          resources: {{ toJson .Values.resources }}
          securityContext:
            {{- $admin := or .Values.mig (has .Values.profilingSource (list "auto" "pm")) }}
            {{- include "warpgauge.securityContext" (dict "given" .Values.securityContext "admin" $admin) | nindent 12 }}
          volumeMounts:
            - {name: pod-resources, mountPath: /var/lib/kubelet/pod-resources, readOnly: true}
            - {name: run, mountPath: /run/warpgauge}
            - {name: state, mountPath: /var/lib/warpgauge}
            - {name: tmp, mountPath: /tmp}
            {{- if $mountsCounters }}
            - {name: counters, mountPath: /etc/warpgauge/counters, readOnly: true}
            {{- end }}
            {{- if include "warpgauge.hasWebConfig" . }}
            - {name: web, mountPath: /etc/warpgauge/web, readOnly: true}
            {{- end }}
            {{- if .Values.web.tlsSecret }}
            - {name: tls, mountPath: /etc/warpgauge/tls, readOnly: true}
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        # The folder, since a restarted kubelet makes a new socket.
        - {name: pod-resources, hostPath: {path: {{ quote .Values.kubernetes.podResourcesDir }}}}
        - {name: run, emptyDir: {}}
        {{- if .Values.state.hostPath }}
        - name: state
          hostPath:
            path: {{ printf "%s/%s/%s" .Values.state.hostPath .Release.Namespace .Release.Name | clean | quote }}
            type: DirectoryOrCreate
        {{- else }}
        - {name: state, emptyDir: {}}
        {{- end }}
        - {name: tmp, emptyDir: {}}
        {{- if $mountsCounters }}
        - {name: counters, configMap: {name: {{ .Values.counters.configMap | default $name | quote }}}}
        {{- end }}
        {{- if include "warpgauge.hasWebConfig" . }}
        - {name: web, secret: {secretName: {{ $name }}-web}}
        {{- end }}
        {{- with .Values.web.tlsSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
