//! The Helm chart. Its workload and certificates are the kustomize base's own text, with values
//! put in, so that the two cannot drift apart.

use serde_json::{Value, json};

use super::{Plan, base, block};
use crate::{
    admission::{
        Endpoint, Phase,
        guard::{self, registration},
    },
    cli::Error,
    install,
};

const STATIC: [(&str, &str); 7] = [
    ("alerts.yaml", base::ALERTS),
    ("templates/_helpers.tpl", include_str!("chart/_helpers.tpl")),
    ("templates/NOTES.txt", include_str!("chart/NOTES.txt")),
    (
        "templates/admission.yaml",
        include_str!("chart/admission.yaml"),
    ),
    ("templates/guard.yaml", include_str!("chart/guard.yaml")),
    ("templates/rbac.yaml", include_str!("chart/rbac.yaml")),
    ("templates/rules.yaml", include_str!("chart/rules.yaml")),
];

/// Text of the base's workload, and what takes its place.
const VALUES: [(&str, &str); 8] = [
    ("replicas: 2", "replicas: {{ .Values.replicas }}"),
    ("__IMAGE__", "{{ quote .Values.image }}"),
    (
        "            # kustomize rewrites only whole values, so these names stand apart from the arguments.\n",
        "",
    ),
    (
        "      terminationGracePeriodSeconds",
        r#"      {{- range $field, $value := pick .Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      terminationGracePeriodSeconds"#,
    ),
    (
        "            - --service=$(NAMESPACE)/$(SERVICE)\n",
        "            {{- if .Values.certManager.enabled }}
            - --tls-cert=/etc/hubspoke/tls/tls.crt
            - --tls-key=/etc/hubspoke/tls/tls.key
            {{- else }}
            - --service=$(NAMESPACE)/$(SERVICE)
            {{- end }}\n",
    ),
    (
        "__ARGUMENTS__",
        r#"
            {{- with .Values.plugins.enable }}
            - {{ print "--enable-plugins=" (join "," .) | quote }}
            {{- end }}
            {{- with .Values.plugins.disable }}
            - {{ print "--disable-plugins=" (join "," .) | quote }}
            {{- end }}
            {{- with .Values.plugins.order }}
            - {{ print "--plugin-order=" (join "," .) | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}"#,
    ),
    (
        "resources:
            requests: {cpu: 50m, memory: 32Mi}
            # Three times --max-in-flight, and 640Mi for the worst single object.
            limits: {memory: 1700Mi}",
        "resources: {{ toJson .Values.resources }}",
    ),
    (
        "      volumes:\n",
        "            {{- if .Values.certManager.enabled }}
            - {name: tls, mountPath: /etc/hubspoke/tls, readOnly: true}
            {{- end }}
      volumes:\n",
    ),
];

const TLS_VOLUME: &str = "        {{- if .Values.certManager.enabled }}
        - name: tls
          secret: {secretName: \"__NAME__-tls\"}
        {{- end }}\n";

pub(super) fn files(plan: &Plan<'_>) -> Result<Vec<(String, String)>, Error> {
    let released = |text: String| {
        let text = text
            .replace("$(HUBSPOKE_SERVICE)", "__NAME__")
            .replace("$(HUBSPOKE_NAMESPACE)", "__NAMESPACE__");
        text.replace("__NAMESPACE__", "{{ .Release.Namespace }}")
            .replace("__NAME__", "{{ .Release.Name }}")
    };
    let workload = VALUES
        .iter()
        .fold(base::WORKLOAD.to_owned(), |text, (from, to)| {
            text.replace(from, to)
        })
        + TLS_VOLUME;
    let certificates = format!(
        "{{{{- if .Values.certManager.enabled }}}}\n{}{{{{- end }}}}\n",
        base::CERTIFICATES
    );
    let switches = &plan.arguments.switches;
    let values = plan
        .fill(include_str!("chart/values.yaml"))
        .replace("__ENABLE__", &block(&switches.enable_plugins, 4)?)
        .replace("__DISABLE__", &block(&switches.disable_plugins, 4)?)
        .replace("__ORDER__", &block(&switches.plugin_order, 4)?);
    let about = format!(
        "apiVersion: v2\nname: \"__NAME__\"\ndescription: A conversion and admission webhook\nversion: {0}\nappVersion: \"{0}\"\n",
        env!("CARGO_PKG_VERSION")
    );
    let made = [
        ("Chart.yaml", plan.fill(&about)),
        ("values.yaml", values),
        ("configuration.json", format!("{:#}\n", configuration(plan))),
        ("templates/workload.yaml", released(workload)),
        ("templates/certificates.yaml", released(certificates)),
    ];
    let all = STATIC
        .map(|(path, text)| (path, text.to_owned()))
        .into_iter()
        .chain(made);
    let rules = plan
        .rules
        .iter()
        .map(|(name, text)| (format!("chart/rules/{name}"), text.clone()));
    Ok(all
        .map(|(path, text)| (format!("chart/{path}"), text))
        .chain(rules)
        .collect())
}

/// Every plugin is listed, since values can turn any on.
fn configuration(plan: &Plan<'_>) -> Value {
    let all = &plan.configuration.admission().all;
    let endpoints = Endpoint::of(all, &mut Vec::new());
    let webhooks = |phase: Phase| {
        let entry = |endpoint: &Endpoint| json!({"plugins": endpoint.plugins, "path": endpoint.path, "needsExemptions": endpoint.needs_exemptions, "webhook": endpoint.webhook});
        endpoints
            .iter()
            .filter(|endpoint| endpoint.phase == phase)
            .map(entry)
            .collect::<Value>()
    };
    let plugins = all
        .iter()
        .map(|plugin| (plugin.name.as_str(), plugin.on_by_default));
    json!({
        "crds": plan.crds,
        "files": plan.rules.keys().map(String::as_str).collect::<Value>(),
        "plugins": plugins.chain([(guard::NAME, true)]).collect::<Value>(),
        "guard": {
            "path": guard::PATH,
            "webhook": registration::webhook(),
            "policy": registration::policy(&plan.configuration.definitions),
        },
        "lookups": install::lookup_rules(all).into_iter().map(|(rule, plugins)| json!({"plugins": plugins, "rule": rule})).collect::<Value>(),
        "Mutating": webhooks(Phase::Mutate),
        "Validating": webhooks(Phase::Validate),
    })
}
