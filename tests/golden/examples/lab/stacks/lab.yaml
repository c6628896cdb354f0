--- # AuthorityRecord authority
{}
--- # Cluster cluster
{}
--- # ClusterRole rackwright-edit
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  annotations:
    pulumi.com/patchForce: 'true'
  labels:
    app.kubernetes.io/managed-by: rackwright
  name: rackwright-edit
rules:
- apiGroups:
  - jobset.x-k8s.io
  resources:
  - jobsets
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloads
  - localqueues
  verbs:
  - get
  - list
  - watch
--- # ConfigMap fabric-rackwright-system
apiVersion: v1
data:
  fabrics.json: (387 characters, 6cfd83a6f756)
  pools.json: (505 characters, a049fb643dc7)
  ranges.json: (554 characters, adb94d770a14)
kind: ConfigMap
metadata:
  annotations:
    pulumi.com/patchForce: 'true'
  labels:
    app.kubernetes.io/managed-by: rackwright
  name: fabric
  namespace: rackwright-system
--- # ConfigMap fabric-research
apiVersion: v1
data:
  fabrics.json: (387 characters, 6cfd83a6f756)
  pools.json: (505 characters, a049fb643dc7)
  ranges.json: (554 characters, adb94d770a14)
kind: ConfigMap
metadata:
  annotations:
    pulumi.com/patchForce: 'true'
  labels:
    app.kubernetes.io/managed-by: rackwright
  name: fabric
  namespace: research
--- # ConfigMap rackwright-system/authority
apiVersion: v1
data:
  lineage: Rackwright (varies)
immutable: true
kind: ConfigMap
metadata:
  annotations:
    pulumi.com/patchForce: 'true'
  labels:
    app.kubernetes.io/managed-by: rackwright
  name: authority
  namespace: rackwright-system
--- # ConfigMap research/rackwright
apiVersion: v1
data:
  ca.crt: '(varies)

    '
  dev: (724 characters, c1a4884f6209)
  mpi: (2109 characters, a6535a3aad0d)
  profile.json: (1167 characters, 18253f533b62)
  report: (659 characters, 8a2a6870c4b9)
  save: (2417 characters, 6a791d95b39d)
  sshd: (1708 characters, 93dbcdbbf81c)
kind: ConfigMap
metadata:
  annotations:
    pulumi.com/patchForce: 'true'
  labels:
    app.kubernetes.io/managed-by: rackwright
  name: rackwright
  namespace: research
--- # DaemonSet nvidia-device-plugin
apiVersion: apps/v1
kind: DaemonSet
metadata:
  annotations:
    pulumi.com/patchForce: 'true'
    pulumi.com/skipAwait: 'true'
  labels:
    app.kubernetes.io/managed-by: rackwright
    app.kubernetes.io/name: nvidia-device-plugin
  name: nvidia-device-plugin
  namespace: rackwright-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: nvidia-device-plugin
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nvidia-device-plugin
    spec:
      automountServiceAccountToken: false
      containers:
      - env:
        - name: DEVICE_LIST_STRATEGY
          value: volume-mounts
        - name: DP_DISABLE_HEALTHCHECKS
          value: 8,11,13,31,32,38,43,44,45,63,68,69,92,93,94,109,121,137,157,160
        image: lab.invalid/simulated-device-plugin:1
        name: plugin
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - mountPath: /var/lib/kubelet/device-plugins
          name: sockets
        - mountPath: /var/run/nvidia-container-devices/all
          name: gpus
      initContainers:
      - command:
        - sh
        - -c
        - (500 characters, 1fa146c73363)
        - runtime-settings
        - /toolkit
        - accept-nvidia-visible-devices-envvar-when-unprivileged = false
        - accept-nvidia-visible-devices-as-volume-mounts = true
        image: lab.invalid/simulated-device-plugin:1
        name: runtime-settings
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          runAsUser: 0
        volumeMounts:
        - mountPath: /toolkit
          name: toolkit
      nodeSelector:
        rackwright.io/vendor: nvidia
      priorityClassName: system-node-critical
      tolerations:
      - effect: NoSchedule
        operator: Exists
      volumes:
      - hostPath:
          path: /var/lib/kubelet/device-plugins
        name: sockets
      - hostPath:
          path: /dev/null
        name: gpus
      - hostPath:
          path: /etc/nvidia-container-runtime
          type: DirectoryOrCreate
        name: toolkit
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 25%
--- # Fabric fabric
{}
--- # Namespace rackwright-system
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    pulumi.com/patchForce: 'true'
  labels:
    app.kubernetes.io/managed-by: rackwright
    pod-security.kubernetes.io/enforce: privileged
  name: rackwright-system
--- # Namespace tenant-research
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    pulumi.com/patchForce: 'true'
    rackwright.io/description: ''
    rackwright.io/keep: 'true'
  labels:
    app.kubernetes.io/managed-by: rackwright
    pod-security.kubernetes.io/enforce: privileged
    rackwright.io/tenant: research
  name: research
--- # PersistentVolume scratch.research
apiVersion: v1
kind: PersistentVolume
metadata:
  annotations:
    pulumi.com/patchForce: 'true'
    rackwright.io/keep: 'true'
  labels:
    app.kubernetes.io/managed-by: rackwright
  name: scratch.research
spec:
  accessModes:
  - ReadWriteMany
  capacity:
    storage: 500M
  claimRef:
    name: scratch
    namespace: research
  local:
    path: /cache/0/volumes/scratch/research
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - matchExpressions:
        - key: rackwright.io/pool
          operator: In
          values:
          - gpu
  persistentVolumeReclaimPolicy: Retain
  storageClassName: scratch
--- # PersistentVolumeClaim scratch.research
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  annotations:
    pulumi.com/patchForce: 'true'
    rackwright.io/keep: 'true'
  labels:
    app.kubernetes.io/managed-by: rackwright
  name: scratch
  namespace: research
spec:
  accessModes:
  - ReadWriteMany
  resources:
    requests:
      storage: 500M
  storageClassName: scratch
  volumeName: scratch.research
--- # Platform platform
{}
--- # ResourceQuota research-quota
apiVersion: v1
kind: ResourceQuota
metadata:
  annotations:
    pulumi.com/patchForce: 'true'
  labels:
    app.kubernetes.io/managed-by: rackwright
  name: tenant
  namespace: research
spec:
  hard:
    requests.nvidia.com/gpu: '4'
--- # RoleBinding research-edit
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    pulumi.com/patchForce: 'true'
  labels:
    app.kubernetes.io/managed-by: rackwright
  name: tenant-edit
  namespace: research
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: edit
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: researchers
--- # RoleBinding research/rackwright-edit
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  annotations:
    pulumi.com/patchForce: 'true'
  labels:
    app.kubernetes.io/managed-by: rackwright
  name: rackwright-edit
  namespace: research
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: rackwright-edit
subjects:
- apiGroup: rbac.authorization.k8s.io
  kind: Group
  name: researchers
--- # Secret rackwright-system/platform-seed
apiVersion: v1
data: (secret)
kind: Secret
metadata:
  annotations:
    pulumi.com/patchForce: 'true'
  labels:
    app.kubernetes.io/managed-by: rackwright
  name: platform-seed
  namespace: rackwright-system
--- # Secret research/rackwright-ssh
apiVersion: v1
kind: Secret
metadata:
  annotations:
    pulumi.com/patchForce: 'true'
  labels:
    app.kubernetes.io/managed-by: rackwright
  name: rackwright-ssh
  namespace: research
stringData: (secret)
type: Opaque
--- # Storage storage
{}
--- # StorageClass scratch
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  annotations:
    pulumi.com/patchForce: 'true'
  labels:
    app.kubernetes.io/managed-by: rackwright
  name: scratch
provisioner: kubernetes.io/no-provisioner
reclaimPolicy: Retain
--- # kubernetes lab
clusterIdentifier: lab/lab
enableConfigMapMutable: 'true'
enableSecretMutable: 'true'
kubeconfig: (varies)/.rackwright/clusters/lab/kubeconfig
