# What a cluster's admin makes for each tenant.
apiVersion: v1
kind: Namespace
metadata:
  name: optics
  labels:
    pod-security.kubernetes.io/enforce: restricted
    barlease/uid: "20001"
---
# `restricted` forbids a hostPath in a pod, but allows a claim. A pod gets the folder of whichever
# node it runs on.
apiVersion: v1
kind: PersistentVolume
metadata:
  name: barlease-optics
spec:
  hostPath: {path: /run/barlease, type: Directory}
  claimRef: {namespace: optics, name: barlease}
  accessModes: [ReadOnlyMany]
  # Required, and unused.
  capacity: {storage: 1Mi}
  persistentVolumeReclaimPolicy: Retain
  storageClassName: ""
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: barlease
  namespace: optics
spec:
  volumeName: barlease-optics
  accessModes: [ReadOnlyMany]
  resources:
    requests: {storage: 1Mi}
  storageClassName: ""
