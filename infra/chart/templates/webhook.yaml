{{- if .Values.webhook.enabled }}
# Joiner fills both in. They are the chart's so that they go with the release, and so that Joiner needs no right to
# create Secrets, with which it could mint a token for any service account in its namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: joiner-webhook
  {{- include "joiner.marks" (dict "root" .) | nindent 2 }}
---
apiVersion: v1
kind: Secret
type: Opaque
metadata:
  name: joiner-webhook
  namespace: {{ quote .Release.Namespace }}
  {{- include "joiner.marks" (dict "root" .) | nindent 2 }}
{{- end }}
