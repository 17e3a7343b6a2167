groups:
  - name: hubspoke
    rules:
      - alert: HubspokeConversionsFail
        expr: sum by (namespace, kind) (rate(hubspoke_reviews_total{result="failure"}[5m])) > 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: Conversions fail. One object that fails stalls every list and watch of its version.}
      - alert: HubspokeCertificateExpires
        expr: min by (namespace) (hubspoke_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
        for: 15m
        labels: {severity: critical}
        annotations: {summary: A certificate has less than a week left and has not been renewed.}
      - alert: HubspokeCaBundleMissing
        expr: min by (namespace, target) (hubspoke_ca_bundle_injected) == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: A CRD or webhook does not name our Service or lacks its caBundle. The log says which.}
      - alert: HubspokeObjectOverflows
        expr: sum by (namespace, kind) (increase(hubspoke_overflows_total[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: An object's hidden fields do not fit in annotations. `hubspoke doctor` names it.}
      - alert: HubspokeValuesNotConverted
        expr: sum by (namespace, kind, outcome) (increase(hubspoke_values_total{outcome=~"rejected|unconvertible"}[1h])) > 0
        for: 1h
        labels: {severity: info}
        annotations: {summary: Values stay in annotations. The log names the objects and paths.}
      - alert: HubspokeRulesRefused
        expr: max by (namespace) (hubspoke_rules_stale) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: The changed rules have mistakes or wait for their CRD. The last good ones serve.}
      - alert: HubspokeGuardNotArmed
        expr: min by (namespace) (hubspoke_guard_armed) == 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: The API server does not call the guard. A write can lose hidden fields.}
      - alert: HubspokeRulesAndCrdDiffer
        expr: max by (namespace) (hubspoke_configuration_gaps) > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: The rules and a live CRD do not have the same versions and paths.}
      - alert: HubspokeOverloaded
        expr: sum by (namespace) (rate(hubspoke_refused_requests_total{code="429"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Requests are being turned away. Add replicas or raise --max-in-flight.}
      - alert: HubspokePluginFails
        expr: sum by (namespace, plugin) (rate(hubspoke_admission_plugin_runs_total{result="error"}[5m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: An admission plugin fails. Requests follow its failure policy.}
