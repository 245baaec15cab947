{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "joiner.serviceAccountName" . }}
  namespace: {{ quote .Release.Namespace }}
  {{- include "joiner.marks" (dict "root" . "annotations" .Values.serviceAccount.annotations) | nindent 2 }}
{{- end }}
