# Metrics have no authentication, and the broker itself connects to nothing.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: barlease
  namespace: barlease
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: barlease}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports:
        - port: metrics
