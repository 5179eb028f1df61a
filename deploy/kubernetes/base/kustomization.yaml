apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - daemonset.yaml
  - keeper.yaml
  - network-policy.yaml
  - identity-policy.yaml
configMapGenerator:
  - name: barlease
    namespace: barlease
    files: [barlease.toml]
    # A running pod then sees an edit, and can reload it.
    options: {disableNameSuffixHash: true}
