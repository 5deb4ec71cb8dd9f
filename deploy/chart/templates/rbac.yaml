{{- define "crdfleet.rules.cluster" }}
- apiGroups: [crdfleet.io]
  resources: [crdsets]
  verbs: [get, list, watch, patch]
- apiGroups: [crdfleet.io]
  resources: [managedclusters]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [crdfleet.io]
  resources: [assignments]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [crdfleet.io]
  resources: [crdsets/status, managedclusters/status]
  verbs: [update]
{{- if .root.Values.crds.manage }}
# RBAC cannot narrow these two verbs by name.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [list, create]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions, customresourcedefinitions/status]
  resourceNames: [assignments.crdfleet.io, crdsets.crdfleet.io, managedclusters.crdfleet.io]
  verbs: [get, update, patch]
{{- end }}
{{- if .root.Values.metrics.secure }}
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
{{- end }}
{{- end }}

{{- define "crdfleet.rules.own" }}
# Sources, and stored revisions.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch, create, delete]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch, create, update]
# Leader election reports through the older Events API.
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
{{- end }}

{{- define "crdfleet.rules.events" }}
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]
{{- end }}

{{- define "crdfleet.rules.secrets" }}
{{- $renews := has .namespace (append .root.Values.renewalNamespaces .root.Release.Namespace) }}
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, watch{{ if $renews }}, update{{ end }}]
{{- include "crdfleet.rules.events" . }}
{{- if .root.Values.clusterProfile.providers }}
- apiGroups: [multicluster.x-k8s.io]
  resources: [clusterprofiles]
  verbs: [get, list, watch]
{{- end }}
{{- if has "cluster-api" .root.Values.discover }}
- apiGroups: [cluster.x-k8s.io]
  resources: [clusters]
  verbs: [get, list, watch]
{{- end }}
{{- end }}

{{- define "crdfleet.rules.flux" }}
- apiGroups: [source.toolkit.fluxcd.io]
  resources: [gitrepositories, ocirepositories, buckets]
  verbs: [get, list, watch]
{{- end -}}

{{ if not .Values.agent.cluster }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: crdfleet
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "crdfleet.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- include "crdfleet.grant" (dict "root" $ "name" "crdfleet:hub" "rules" "crdfleet.rules.cluster") }}
{{- include "crdfleet.grant" (dict "root" $ "name" "crdfleet:hub" "rules" "crdfleet.rules.own" "namespace" .Release.Namespace) }}
{{- /* Events about cluster-scoped objects go to the default namespace. */}}
{{- include "crdfleet.grant" (dict "root" $ "name" "crdfleet:events" "rules" "crdfleet.rules.events" "namespace" "default") }}
{{- range prepend (include "crdfleet.secretNamespaces" . | splitList "," | compact) .Release.Namespace }}
{{- include "crdfleet.grant" (dict "root" $ "name" "crdfleet:secrets" "rules" "crdfleet.rules.secrets" "namespace" .) }}
{{- end }}
{{- range prepend .Values.fluxNamespaces .Release.Namespace | uniq }}
{{- include "crdfleet.grant" (dict "root" $ "name" "crdfleet:flux" "rules" "crdfleet.rules.flux" "namespace" .) }}
{{- end }}
{{- end }}
