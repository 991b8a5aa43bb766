apiVersion: v1
kind: Service
metadata:
  name: {{ include "eoio.name" . }}
  labels: {{- include "eoio.labels" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "eoio.selector" . | nindent 4 }}
  ports:
    - {name: api, port: {{ int .Values.service.port }}, targetPort: api}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "eoio.name" . }}-pods
  labels: {{- include "eoio.labels" . | nindent 4 }}
spec:
  clusterIP: None
  # A restoring pod is not ready, and its metrics show how far it is.
  publishNotReadyAddresses: true
  selector: {{- include "eoio.selector" . | nindent 4 }}
  ports:
    - {name: probes, port: 9090, targetPort: probes}
