{{/*
One of the lists below, followed by the value of the same name. An entry of the
value replaces the chart's own with the same .key, since server-side apply
refuses a list that has a key twice.
*/}}
{{- define "crdfleet.extend" -}}
{{- $own := include (print "crdfleet." .list) .root | fromYamlArray }}
{{- $given := get .root.Values .list | default list }}
{{- range $entry := $given }}
{{- range $own }}
{{- if eq (get . $.key) (get $entry $.key) }}
{{- $own = without $own . }}
{{- end }}
{{- end }}
{{- end }}
{{- concat $own $given | toYaml }}
{{- end }}

{{- define "crdfleet.env" }}
# Credential plugins keep their caches there.
- name: HOME
  value: /tmp
{{- if dig "limits" "memory" "" (.Values.resources | default dict) }}
# Go would otherwise let garbage grow past the limit.
- name: GOMEMLIMIT
  valueFrom:
    resourceFieldRef: {resource: limits.memory}
{{- end }}
{{- if .Values.allowExec }}
- name: PATH
  value: /plugins:/usr/local/bin:/usr/bin:/bin
{{- end }}
{{- end }}

{{- define "crdfleet.volumeMounts" }}
- name: tmp
  mountPath: /tmp
{{- if .Values.allowExec }}
- name: plugins
  mountPath: /plugins
  readOnly: true
{{- end }}
{{- if .Values.clusterProfile.providers }}
- name: clusterprofile
  mountPath: /etc/crdfleet/clusterprofile
  readOnly: true
{{- end }}
{{- if .Values.metrics.certSecret }}
- name: metrics-certificate
  mountPath: /etc/crdfleet/metrics
  readOnly: true
{{- end }}
{{- end }}

{{- define "crdfleet.volumes" }}
- name: tmp
  emptyDir: {}
{{- if .Values.allowExec }}
- name: plugins
  emptyDir: {}
{{- end }}
{{- if .Values.clusterProfile.providers }}
- name: clusterprofile
  downwardAPI:
    items:
      - path: providers.json
        fieldRef:
          fieldPath: metadata.annotations['crdfleet.io/clusterprofile-providers']
{{- end }}
{{- with .Values.metrics.certSecret }}
- name: metrics-certificate
  secret:
    secretName: {{ quote . }}
{{- end }}
{{- end }}
