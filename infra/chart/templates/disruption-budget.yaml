apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "joiner.metadata" (dict "root" .) | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.podDisruptionBudget.maxUnavailable }}
  # A pod that waits for Temporal must not hold up the drain of its node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "joiner.selectorLabels" . | nindent 6 }}
