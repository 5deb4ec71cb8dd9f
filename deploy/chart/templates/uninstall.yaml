{{- /*
Takes the hub's finalizer off the sets. It runs after the hub and its rights are
gone, since a hub would put the finalizer back, and so needs rights of its own.
*/}}
{{- define "crdfleet.rules.finalizers" }}
- apiGroups: [crdfleet.io]
  resources: [crdsets]
  verbs: [list, patch]
{{- end }}

{{- define "crdfleet.rules.leases" }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [list]
{{- end }}

{{ if not .Values.agent.cluster }}
{{- $name := "crdfleet.uninstall" }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $grant := dict "root" $ "name" $name "account" $name "annotations" $hook }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "crdfleet.labels" . | nindent 4 }}
  annotations:
    {{- toYaml $hook | nindent 4 }}
{{- include "crdfleet.grant" (merge (dict "rules" "crdfleet.rules.finalizers") $grant) }}
{{- include "crdfleet.grant" (merge (dict "rules" "crdfleet.rules.leases" "namespace" .Release.Namespace) $grant) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: crdfleet-uninstall
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "crdfleet.labels" . | nindent 4 }}
  annotations:
    {{- toYaml $hook | nindent 4 }}
    helm.sh/hook-weight: "1"
spec:
  backoffLimit: 2
  activeDeadlineSeconds: 240
  template:
    {{- if or .Values.podLabels .Values.podAnnotations }}
    metadata:
      labels: {{ toJson .Values.podLabels }}
      annotations: {{ toJson .Values.podAnnotations }}
    {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      {{- include "crdfleet.pod" . | nindent 6 }}
      containers:
        - name: finalizers
          args: [uninstall, --finalizers-only, --namespace={{ .Release.Namespace }}]
          {{- include "crdfleet.container" . | nindent 10 }}
{{- end }}
