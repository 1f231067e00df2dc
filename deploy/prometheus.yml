global:
  scrape_interval: 5s

scrape_configs:
  - job_name: sluice
    static_configs:
      - targets: ["sluice:9464"]
