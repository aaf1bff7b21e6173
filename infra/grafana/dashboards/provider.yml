apiVersion: 1
providers:
  - name: railpulse
    type: file
    options:
      path: /etc/grafana/provisioning/dashboards
