{{- if not .Values.agent.cluster }}
{{- $labels := include "crdfleet.labels" . }}
{{- with .Values.metrics }}
apiVersion: v1
kind: Service
metadata:
  name: crdfleet-hub-metrics
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- $labels | nindent 4 }}
spec:
  # Each pod has metrics of its own, so there is nothing to balance.
  clusterIP: None
  selector:
    {{- include "crdfleet.selector" $ | nindent 4 }}
  ports:
    - name: metrics
      port: 8080
      targetPort: metrics
{{- if .secure }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: crdfleet:metrics-reader
  labels:
    {{- $labels | nindent 4 }}
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
{{- end }}
{{- if and .secure .serviceMonitor.enabled }}
{{- /*
Prometheus's own token would need a binding that the chart cannot make, and is too
strong to send to a pod whose certificate is self-signed.
*/}}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: crdfleet.metrics-reader
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- $labels | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: crdfleet.metrics-reader
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- $labels | nindent 4 }}
  annotations:
    kubernetes.io/service-account.name: crdfleet.metrics-reader
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: crdfleet.metrics-reader
  labels:
    {{- $labels | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: crdfleet:metrics-reader
subjects:
  - kind: ServiceAccount
    name: crdfleet.metrics-reader
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- if .serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: crdfleet-hub
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge (fromYaml $labels) .serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "crdfleet.selector" $ | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .serviceMonitor.interval | quote }}
      # The label "cluster" names a member, and must outrank a target label of that name.
      honorLabels: true
      {{- if .secure }}
      scheme: https
      authorization:
        credentials: {name: crdfleet.metrics-reader, key: token}
      tlsConfig:
        {{- if .serviceMonitor.tlsConfig }}
        {{- toYaml .serviceMonitor.tlsConfig | nindent 8 }}
        {{- else if .certSecret }}
        serverName: crdfleet-hub-metrics.{{ $.Release.Namespace }}.svc
        ca:
          secret: {name: {{ quote .certSecret }}, key: ca.crt}
        {{- else }}
        insecureSkipVerify: true
        {{- end }}
      {{- end }}
{{- end }}
{{- if .prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: crdfleet-hub
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge (fromYaml $labels) .prometheusRule.labels | toYaml | nindent 4 }}
spec:
  {{- $.Files.Get "files/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- if .dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: crdfleet-hub-dashboard
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge (fromYaml $labels) .dashboard.labels | toYaml | nindent 4 }}
data:
  crdfleet.json: |
    {{- $.Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
{{- end }}
{{- end }}
