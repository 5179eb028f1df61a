apiVersion: v1
kind: Namespace
metadata:
  name: barlease
  labels:
    # No other level allows hostPID or a hostPath. Keep tenants out of this namespace.
    pod-security.kubernetes.io/enforce: privileged
