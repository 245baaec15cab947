{{/* What the controller's pod and the uninstall's have in common. */}}
{{- define "joiner.podSpec" -}}
serviceAccountName: {{ include "joiner.serviceAccountName" . }}
# A Service named "metrics" or "webhook" would otherwise set one of Joiner's variables.
enableServiceLinks: false
dnsPolicy: {{ .Values.dnsPolicy }}
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
affinity: {{- include "joiner.affinity" . | nindent 2 }}
{{- range $field := list "priorityClassName" "nodeSelector" "tolerations" "imagePullSecrets" "dnsConfig" }}
{{- with get $.Values $field }}
{{ dict $field . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{/* On a node of its own, Joiner would drain itself. Terms are alternatives, so each must forbid that. */}}
{{- define "joiner.affinity" -}}
{{- $affinity := deepCopy (.Values.affinity | default dict) }}
{{- $required := "requiredDuringSchedulingIgnoredDuringExecution" }}
{{- $terms := dig "nodeAffinity" $required "nodeSelectorTerms" list $affinity | default (list dict) }}
{{- $notOwn := dict "key" "karpenter.sh/nodepool" "operator" "DoesNotExist" }}
{{- range $terms }}
{{- $_ := set . "matchExpressions" (append (.matchExpressions | default list) $notOwn | uniq) }}
{{- end }}
{{- mergeOverwrite $affinity (dict "nodeAffinity" (dict $required (dict "nodeSelectorTerms" $terms))) | toYaml }}
{{- end }}

{{/* Takes the chart's context as `root`, and an `image`. */}}
{{- define "joiner.container" -}}
image: {{ printf "%s:%v" .image.repository (.image.tag | default .root.Chart.AppVersion) }}{{ with .image.digest }}@{{ . }}{{ end }}
imagePullPolicy: {{ .root.Values.imagePullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}
