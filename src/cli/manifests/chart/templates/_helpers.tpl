{{/* What `hubspoke manifests` found in the rules, cut down to the plugins that are on. */}}
{{- define "hubspoke.configuration" -}}
{{- $all := .Files.Get "configuration.json" | fromJson -}}
{{- range concat .Values.plugins.enable .Values.plugins.disable -}}
{{- if not (hasKey $all.plugins .) }}{{ fail (printf "unknown plugin %q" .) }}{{ end -}}
{{- end -}}
{{- $on := dict -}}
{{- range $name, $default := $all.plugins -}}
{{- $_ := set $on $name (and (or $default (has $name $.Values.plugins.enable)) (not (has $name $.Values.plugins.disable))) -}}
{{- end -}}
{{- $result := dict "crds" $all.crds "files" $all.files -}}
{{- if and $all.crds (get $on "hubspoke-guard") }}{{ $_ := set $result "guard" $all.guard }}{{ end -}}
{{- range $part := list "lookups" "Mutating" "Validating" -}}
{{- $wanted := list -}}
{{- range $entry := get $all $part -}}
{{- $needed := false -}}
{{- range $entry.plugins }}{{ $needed = or $needed (get $on .) }}{{ end -}}
{{- if $needed }}{{ $wanted = append $wanted $entry }}{{ end -}}
{{- end -}}
{{- $_ := set $result $part $wanted -}}
{{- end -}}
{{- toJson $result -}}
{{- end -}}

{{- define "hubspoke.binding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
metadata:
  name: {{ .release.Name }}-{{ .role }}
  {{- if eq .kind "Role" }}
  namespace: {{ quote .release.Namespace }}
  {{- end }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ .kind }}, name: {{ .release.Name }}-{{ .role }}}
subjects:
  - {kind: ServiceAccount, name: {{ quote .release.Name }}, namespace: {{ quote .release.Namespace }}}
{{- end -}}
