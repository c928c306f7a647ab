# For a Prometheus on the head node of a VM cluster. Ray keeps this file's list of nodes up to date.
global:
  scrape_interval: 15s
scrape_configs:
  - job_name: ray
    file_sd_configs:
      - files: [/tmp/ray/prom_metrics_service_discovery.json]
