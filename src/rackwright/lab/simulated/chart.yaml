# STAND-IN for the templates of Kueue's and JobSet's charts. The controller that it runs is real.
{{- $name := .Chart.Name }}
{{- $own := .Values.controllerManager | default .Values.controller }}
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ $name }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ $name }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace }}}]
---
apiVersion: v1
kind: Secret
metadata: {name: {{ $name }}-webhook-server-cert}
---
apiVersion: v1
kind: Service
metadata: {name: {{ $name }}-webhook-service}
spec:
  selector: {app: {{ $name }}}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ $name }}}
data:
  config.yaml: {{ (.Values.managerConfig).controllerManagerConfigYaml | default "apiVersion: config.jobset.x-k8s.io/v1alpha1\nkind: Configuration" | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ $name }}}
spec:
  replicas: {{ $own.replicas }}
  selector: {matchLabels: {app: {{ $name }}}}
  template:
    metadata: {labels: {app: {{ $name }}}}
    spec:
      serviceAccountName: {{ $name }}
      nodeSelector: {{ toJson $own.nodeSelector }}
      tolerations: {{ toJson $own.tolerations }}
      terminationGracePeriodSeconds: 1
      containers:
        - name: manager
          image: lab.invalid/{{ $name }}:{{ .Chart.Version }}
          args: [--config=/config/config.yaml]
          # As in the makers' charts. Kueue hangs if the API server fails it while it starts.
          livenessProbe: {httpGet: {path: /healthz, port: 8081}, initialDelaySeconds: 15, periodSeconds: 20}
          readinessProbe: {httpGet: {path: /readyz, port: 8081}, periodSeconds: 2}
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: certificate, mountPath: /tmp/k8s-webhook-server/serving-certs}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
        - {name: certificate, secret: {secretName: {{ $name }}-webhook-server-cert}}
