{{- $persistence := .Values.temporal.embedded.persistence }}
{{- if and (eq .Values.temporal.mode "embedded") $persistence.enabled (not $persistence.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{- include "joiner.metadata" (dict "root" .) | nindent 2 }}
spec:
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: {{ quote $persistence.size }} } }
  {{- with $persistence.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
{{- end }}
