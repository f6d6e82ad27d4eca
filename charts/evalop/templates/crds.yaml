{{- /* As templates, since Helm never upgrades a crds/ folder. They are kept, since deleting one deletes every run. */}}
{{- if .Values.installCrds }}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
{{- $definition := $.Files.Get $path | fromYaml }}
{{- $_ := set $definition.metadata "labels" (include "evalop.labels" $ | fromYaml) }}
{{- $_ := set $definition.metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
---
{{ toYaml $definition }}
{{- end }}
{{- end }}
