{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "joiner.metadata" (dict "root" . "labels" .Values.serviceMonitor.additionalLabels) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "joiner.selectorLabels" . | nindent 6 }}
  endpoints:
    # With honorLabels, a metric about a pod keeps that pod's namespace and does not get Joiner's.
    - {{ mergeOverwrite (dict "port" "http-metrics" "path" "/metrics" "honorLabels" true) .Values.serviceMonitor.endpointConfig | toJson }}
{{- end }}
