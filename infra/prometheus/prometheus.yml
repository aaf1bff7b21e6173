global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

scrape_configs:
  - job_name: railpulse
    authorization:
      credentials_file: /run/secrets/metrics_token
    static_configs:
      - targets: [worker-1:6066, worker-2:6067]
