apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "eoio.name" . }}
  labels: {{- include "eoio.labels" . | nindent 4 }}
data:
  eoio.yaml: | {{- include "eoio.config" . | nindent 4 }}
  {{- with .Values.files }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
