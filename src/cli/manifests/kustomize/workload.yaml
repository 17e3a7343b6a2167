apiVersion: v1
kind: ServiceAccount
metadata:
  name: "__NAME__"
  namespace: "__NAMESPACE__"
---
apiVersion: v1
kind: Service
metadata:
  name: "__NAME__"
  namespace: "__NAMESPACE__"
  labels:
    app.kubernetes.io/name: "__NAME__"
spec:
  selector:
    app.kubernetes.io/name: "__NAME__"
  ports:
    - {name: https, port: 443, targetPort: https}
    - {name: metrics, port: 8081, targetPort: health}
---
# The server keeps the last good rules here.
apiVersion: v1
kind: ConfigMap
metadata:
  name: "__NAME__-last-good"
  namespace: "__NAMESPACE__"
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "__NAME__"
  namespace: "__NAMESPACE__"
spec:
  minAvailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: "__NAME__"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "__NAME__"
  namespace: "__NAMESPACE__"
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: "__NAME__"
  template:
    metadata:
      labels:
        app.kubernetes.io/name: "__NAME__"
    spec:
      serviceAccountName: "__NAME__"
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
              app.kubernetes.io/name: "__NAME__"
      containers:
        - name: webhook
          image: __IMAGE__
          args:
            - serve
            - --service=$(NAMESPACE)/$(SERVICE)
            - --config=/etc/hubspoke/rules__ARGUMENTS__
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
            - name: HOSTNAME
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: metadata.name}
            # kustomize rewrites only whole values, so these names stand apart from the arguments.
            - name: SERVICE
              value: "__NAME__"
            - name: HUBSPOKE_GUARD_CONFIGURATION
              value: "0-__NAME__-guard"
            - name: HUBSPOKE_LAST_GOOD_RULES
              value: "__NAME__-last-good"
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
          resources:
            requests: {cpu: 50m, memory: 32Mi}
            # Three times --max-in-flight, and 640Mi for the worst single object.
            limits: {memory: 1700Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: rules, mountPath: /etc/hubspoke/rules, readOnly: true}
      volumes:
        - name: rules
          # Without it a pod starts on the last good rules.
          configMap: {name: "__NAME__-rules", optional: true}
