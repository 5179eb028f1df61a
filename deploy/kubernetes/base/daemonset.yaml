apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: barlease
  namespace: barlease
  labels: {app.kubernetes.io/name: barlease}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: barlease}
  # Nothing in a pod keeps the broker's descriptors, so a restart loses its node's leases and
  # quarantines. An admin chooses the moment.
  updateStrategy: {type: OnDelete}
  template:
    metadata:
      labels: {app.kubernetes.io/name: barlease}
    spec:
      # The broker ends a lease when its holder exits, so it must see other pods' processes.
      hostPID: true
      # The NVIDIA runtime adds the GPUs' nodes and the driver's libraries.
      runtimeClassName: nvidia
      nodeSelector: {nvidia.com/gpu.present: "true"}
      # Any taint that it did not tolerate could evict it.
      tolerations:
        - {operator: Exists}
      # An eviction is a restart too.
      priorityClassName: system-node-critical
      automountServiceAccountToken: false
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # The kubelet makes the folder root's. With hostPID a broker that ran as root could signal
        # the node's daemons, even with no capability.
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
        - name: broker
          image: barlease
          command: [barleased, --config, /etc/barlease/barlease.toml, --metrics, "0.0.0.0:9747"]
          env:
            # A request for nvidia.com/gpu would take the GPUs from the tenants' pods.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            # libcuda, and NVML.
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: "compute,utility"}
          ports:
            - {name: metrics, containerPort: 9747}
          securityContext:
            runAsNonRoot: true
            runAsUser: 9747
            runAsGroup: 9747
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          # There is no limit, and no liveness probe: either would kill a broker that has leases.
          resources:
            requests: {cpu: 100m, memory: 512Mi}
          # The kubelet's own gRPC probe cannot reach a unix socket.
          startupProbe:
            exec:
              command: [barlease, tenant, list]
            periodSeconds: 5
            timeoutSeconds: 15
            failureThreshold: 60
          readinessProbe:
            exec:
              command: [barlease, tenant, list]
            periodSeconds: 30
            timeoutSeconds: 15
          volumeMounts:
            - {name: socket, mountPath: /run/barlease}
            - {name: config, mountPath: /etc/barlease, readOnly: true}
      volumes:
        # On the node, so that tenants' mounts of it outlast this pod.
        - name: socket
          hostPath: {path: /run/barlease, type: DirectoryOrCreate}
        - name: config
          configMap: {name: barlease}
