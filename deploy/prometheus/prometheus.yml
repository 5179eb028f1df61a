# A whole config, for a Prometheus on the broker's host. The rules and the dashboard need the job's name.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - barlease.rules.yml

scrape_configs:
  - job_name: barlease
    static_configs:
      - targets: ["127.0.0.1:9747"]
