# The same for a Prometheus in a cluster. Its service account must list and watch the namespace's pods.
# Debian's build of Prometheus cannot read this: it has no Kubernetes discovery.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - barlease.rules.yml

scrape_configs:
  - job_name: barlease
    kubernetes_sd_configs:
      - role: pod
        namespaces:
          names: [barlease]
    relabel_configs:
      - action: keep
        source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_name, __meta_kubernetes_pod_container_port_name]
        regex: barlease;metrics
      # A node's series then go on when its pod is replaced.
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: instance
