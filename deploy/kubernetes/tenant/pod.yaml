# A driver's pod. It needs no GPU and no capability, since its windows come through the socket.
apiVersion: v1
kind: Pod
metadata:
  name: sensor
  namespace: optics
spec:
  # Buffers are a node's own, so pin a real driver and its controller to one node.
  nodeSelector: {nvidia.com/gpu.present: "true"}
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  automountServiceAccountToken: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 20001
    runAsGroup: 20001
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: driver
      image: barlease
      # It exits when its lease is lost, and the kubelet starts it again.
      command: [sh, -c, "barlease write adc hello && exec barlease lease hold adc --no-address"]
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        # The folder, since a new broker makes new sockets. Connecting needs no write access to it.
        - {name: socket, mountPath: /run/barlease, readOnly: true}
  volumes:
    - name: socket
      persistentVolumeClaim: {claimName: barlease, readOnly: true}
