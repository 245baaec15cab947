apiVersion: v1
kind: Service
metadata: {{- include "joiner.metadata" (dict "root" . "annotations" .Values.service.annotations) | nindent 2 }}
spec:
  # While Temporal is away the pod is not ready, but a delete's grace period must still be recorded.
  publishNotReadyAddresses: true
  selector: {{- include "joiner.selectorLabels" . | nindent 4 }}
  ports:
    - { name: http-metrics, port: {{ .Values.controller.metrics.port }}, targetPort: http-metrics }
    {{- if .Values.webhook.enabled }}
    - { name: https-webhook, port: 443, targetPort: https-webhook }
    {{- end }}
