{{- /*
A member's agent. `crdfleet join --agent` renders this too. The dots keep its names
apart from the hub's own, and from those of a member that the hub reaches itself.
*/}}
{{- define "crdfleet.rules.member" }}
{{- $agent := .root.Values.agent }}
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch, create, update, patch{{ if $agent.allowDelete }}, delete{{ end }}]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions/status]
  verbs: [update]
- apiGroups: [""]
  resources: [namespaces]
  resourceNames: [kube-system]
  verbs: [get]
- apiGroups: [apps]
  resources: [daemonsets, deployments, statefulsets]
  verbs: [get]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingadmissionpolicies, mutatingwebhookconfigurations]
  verbs: [list]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicies, validatingwebhookconfigurations]
  verbs: [list]
{{- range $agent.groups }}
{{- if regexMatch `^(admissionregistration|apiextensions|apiregistration|authentication|(rbac\.)?authorization|certificates|coordination|discovery|events|[a-z]+\.apiserver|lifecycle|networking|node|resource|scheduling|storage|storagemigration)\.k8s\.io$` . }}
{{- fail (printf "agent.groups: %s is not a group of custom resources" .) }}
{{- end }}
{{- end }}
{{- with $agent.groups }}
- apiGroups: {{ uniq . | sortAlpha | toJson }}
  resources: ["*"]
  verbs: [list, watch, patch]
{{- end }}
{{- end }}

{{- define "crdfleet.rules.agent" }}
# Its work, and the sets that it publishes.
{{- include "crdfleet.rules.publish" . }}
# Its token for the hub.
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ .account }}]
  verbs: [get, update]
{{- end }}

{{- define "crdfleet.rules.publish" }}
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch, create, update, delete]
{{- end }}

{{- if .Values.agent.cluster }}
{{- $cluster := .Values.agent.cluster }}
{{- $name := print "crdfleet.agent." $cluster }}
{{- $grant := dict "root" $ "account" $name }}
{{- /* A label's value is shorter than a cluster's name may be. */}}
{{- $selector := printf "%s\ncrdfleet.io/agent: %q" (include "crdfleet.selector" $) (sha256sum $cluster | trunc 16) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "crdfleet.labels" . | nindent 4 }}
{{- include "crdfleet.grant" (merge (dict "name" $name "rules" "crdfleet.rules.member") $grant) }}
{{- include "crdfleet.grant" (merge (dict "name" $name "rules" "crdfleet.rules.agent" "namespace" .Release.Namespace) $grant) }}
{{- range uniq .Values.agent.publishNamespaces }}
{{- include "crdfleet.grant" (merge (dict "name" (print $name ":publish") "rules" "crdfleet.rules.publish" "namespace" .) $grant) }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: crdfleet-agent-{{ $cluster }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "crdfleet.labels" . | nindent 4 }}
spec:
  replicas: 1
  # An agent elects no leader, so two must not overlap.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (fromYaml $selector) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "crdfleet.pod" . | nindent 6 }}
      containers:
        - name: agent
          args:
            - agent
            - --cluster={{ $cluster }}
            - --namespace={{ .Release.Namespace }}
            - --hub-kubeconfig=/etc/crdfleet/hub/kubeconfig
            - --hub-secret={{ $name }}
          {{- include "crdfleet.container" . | nindent 10 }}
          {{- $own := dict "env" .Values.env "resources" .Values.agent.resources }}
          env:
            {{- include "crdfleet.extend" (dict "root" (dict "Values" $own) "list" "env" "key" "name") | nindent 12 }}
          volumeMounts:
            - name: hub
              mountPath: /etc/crdfleet/hub
              readOnly: true
      volumes:
        - name: hub
          secret:
            secretName: {{ $name }}
{{- end }}
