{{- if not .Values.agent.cluster }}
{{- if and .Values.metrics.certSecret (not .Values.metrics.secure) }}
{{- fail "metrics.certSecret needs metrics.secure" }}
{{- end }}
{{- if and (has "cluster-profile" .Values.discover) (not .Values.clusterProfile.providers) }}
{{- fail "discover: cluster-profile needs clusterProfile.providers" }}
{{- end }}
{{- /* The providers file is mounted from an annotation, so that a change to it replaces the pods. */}}
{{- $annotations := deepCopy (.Values.podAnnotations | default dict) }}
{{- if .Values.clusterProfile.providers }}
{{- $_ := set $annotations "crdfleet.io/clusterprofile-providers" (toJson .Values.clusterProfile) }}
{{- end }}
{{- range $shard := prepend .Values.shards "" }}
{{- $name := list "crdfleet-hub" $shard | compact | join "-" }}
{{- $selector := printf "%s\ncrdfleet.io/deployment: %s" (include "crdfleet.selector" $) $name }}
{{- $receives := and $.Values.receiver.enabled (not $shard) }}
{{- with $ }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "crdfleet.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (fromYaml $selector) .Values.podLabels | toYaml | nindent 8 }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: crdfleet
      {{- include "crdfleet.pod" . | nindent 6 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- $selector | nindent 14 }}
      {{- if or .Values.crds.manage .Values.initContainers }}
      initContainers:
        {{- if .Values.crds.manage }}
        - name: crds
          args: [install, --crds-only]
          {{- include "crdfleet.container" . | nindent 10 }}
        {{- end }}
        {{- range .Values.initContainers }}
        {{- $container := deepCopy . }}
        {{- if not .securityContext }}
        {{- $_ := set $container "securityContext" (include "crdfleet.securityContext" $ | fromYaml) }}
        {{- end }}
        {{- list $container | toYaml | nindent 8 }}
        {{- end }}
      {{- end }}
      containers:
        - name: hub
          args:
            - hub
            - --namespace={{ .Release.Namespace }}
            - --leader-elect
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
            {{- with $shard }}
            - --shard={{ . }}
            {{- end }}
            {{- with include "crdfleet.secretNamespaces" . }}
            - --secret-namespaces={{ . }}
            {{- end }}
            {{- with .Values.discover }}
            - --discover={{ join "," . }}
            {{- end }}
            {{- if .Values.clusterProfile.providers }}
            - --clusterprofile-provider-file=/etc/crdfleet/clusterprofile/providers.json
            {{- end }}
            {{- with .Values.allowExec }}
            - {{ printf "--allow-exec=%s" (join "," .) | quote }}
            {{- end }}
            {{- with .Values.allowExecEnv }}
            - {{ printf "--allow-exec-env=%s" (join "," .) | quote }}
            {{- end }}
            {{- if $receives }}
            - --receiver-bind-address=:8082
            - --receiver-secret={{ .Values.receiver.secret }}
            {{- end }}
            {{- if .Values.metrics.secure }}
            - --metrics-secure
            {{- end }}
            {{- if .Values.metrics.certSecret }}
            - --metrics-cert-dir=/etc/crdfleet/metrics
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- include "crdfleet.container" . | nindent 10 }}
          env:
            {{- include "crdfleet.extend" (dict "root" . "list" "env" "key" "name") | nindent 12 }}
          ports:
            - name: metrics
              containerPort: 8080
            - name: health
              containerPort: 8081
            {{- if $receives }}
            - name: receiver
              containerPort: 8082
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 5
          volumeMounts:
            {{- include "crdfleet.extend" (dict "root" . "list" "volumeMounts" "key" "mountPath") | nindent 12 }}
      volumes:
        {{- include "crdfleet.extend" (dict "root" . "list" "volumes" "key" "name") | nindent 8 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "crdfleet.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
{{- end }}
{{- end }}
{{- end }}
