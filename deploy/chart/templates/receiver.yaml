{{- if not .Values.agent.cluster }}
{{- if .Values.receiver.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: crdfleet-hub-receiver
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "crdfleet.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "crdfleet.selector" . | nindent 4 }}
    crdfleet.io/deployment: crdfleet-hub
  ports:
    - name: receiver
      port: 80
      targetPort: receiver
{{- end }}
{{- end }}
