{{- if .Values.monitoring.podMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "eoio.name" . }}
  labels:
    {{- include "eoio.labels" . | nindent 4 }}
    {{- with .Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "eoio.selector" . | nindent 6 }}
  podMetricsEndpoints:
    # The operator adds a label "endpoint" of its own, which would displace the webhooks'.
    - {port: probes, interval: 15s, honorLabels: true}
{{- end }}
{{- with .Values.monitoring.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "eoio.name" $ }}
  labels:
    {{- include "eoio.labels" $ | nindent 4 }}
    {{- with $.Values.monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec: {{- nindent 2 . }}
{{- end }}
