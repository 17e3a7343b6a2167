apiVersion: v1
kind: ServiceAccount
metadata:
  name: "{{ .Release.Name }}"
  namespace: "{{ .Release.Namespace }}"
---
apiVersion: v1
kind: Service
metadata:
  name: "{{ .Release.Name }}"
  namespace: "{{ .Release.Namespace }}"
  labels:
    app.kubernetes.io/name: "{{ .Release.Name }}"
spec:
  selector:
    app.kubernetes.io/name: "{{ .Release.Name }}"
  ports:
    - {name: https, port: 443, targetPort: https}
    - {name: metrics, port: 8081, targetPort: health}
---
# The server keeps the last good rules here.
apiVersion: v1
kind: ConfigMap
metadata:
  name: "{{ .Release.Name }}-last-good"
  namespace: "{{ .Release.Namespace }}"
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "{{ .Release.Name }}"
  namespace: "{{ .Release.Namespace }}"
spec:
  minAvailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: "{{ .Release.Name }}"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "{{ .Release.Name }}"
  namespace: "{{ .Release.Namespace }}"
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: "{{ .Release.Name }}"
  template:
    metadata:
      labels:
        app.kubernetes.io/name: "{{ .Release.Name }}"
    spec:
      serviceAccountName: "{{ .Release.Name }}"
      {{- range $field, $value := pick .Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: "{{ .Release.Name }}"
      containers:
        - name: webhook
          image: {{ quote .Values.image }}
          args:
            - serve
            {{- if .Values.certManager.enabled }}
            - --tls-cert=/etc/hubspoke/tls/tls.crt
            - --tls-key=/etc/hubspoke/tls/tls.key
            {{- else }}
            - --service=$(NAMESPACE)/$(SERVICE)
            {{- end }}
            - --config=/etc/hubspoke/rules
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
            {{- end }}
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
            - name: HOSTNAME
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: metadata.name}
            - name: SERVICE
              value: "{{ .Release.Name }}"
            - name: HUBSPOKE_GUARD_CONFIGURATION
              value: "0-{{ .Release.Name }}-guard"
            - name: HUBSPOKE_LAST_GOOD_RULES
              value: "{{ .Release.Name }}-last-good"
          ports:
            - {name: https, containerPort: 9443}
            - {name: health, containerPort: 8081}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: rules, mountPath: /etc/hubspoke/rules, readOnly: true}
            {{- if .Values.certManager.enabled }}
            - {name: tls, mountPath: /etc/hubspoke/tls, readOnly: true}
            {{- end }}
      volumes:
        - name: rules
          # Without it a pod starts on the last good rules.
          configMap: {name: "{{ .Release.Name }}-rules", optional: true}
        {{- if .Values.certManager.enabled }}
        - name: tls
          secret: {secretName: "{{ .Release.Name }}-tls"}
        {{- end }}
