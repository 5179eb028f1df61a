# Holds each node's buffers, leases and quarantines while its broker's pod is replaced.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: barlease-keeper
  namespace: barlease
  labels: {app.kubernetes.io/name: barlease-keeper}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: barlease-keeper}
  # No update replaces it. Delete its pod only while the node's broker runs, which refills the next.
  updateStrategy: {type: OnDelete}
  template:
    metadata:
      labels: {app.kubernetes.io/name: barlease-keeper}
    spec:
      nodeSelector: {nvidia.com/gpu.present: "true"}
      # Any taint that it did not tolerate could evict it.
      tolerations:
        - {operator: Exists}
      priorityClassName: system-node-critical
      automountServiceAccountToken: false
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # The kubelet makes the folder root's.
        - name: own-folder
          image: barlease
          command: [chown, "9747:9747", /run/barlease]
          securityContext:
            runAsUser: 0
            runAsGroup: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [CHOWN]}
          volumeMounts:
            - {name: socket, mountPath: /run/barlease}
      containers:
        - name: keeper
          image: barlease
          command: [barlease-keeper]
          # The broker's user: each refuses any other.
          securityContext:
            runAsNonRoot: true
            runAsUser: 9747
            runAsGroup: 9747
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 1m, memory: 16Mi}
          volumeMounts:
            - {name: socket, mountPath: /run/barlease}
      volumes:
        - name: socket
          hostPath: {path: /run/barlease, type: DirectoryOrCreate}
