global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yaml]
scrape_configs:
  # The alerts and the dashboard take one job for one pipeline.
  - job_name: orders
    static_configs:
      - targets: ["eoio:9090"]
