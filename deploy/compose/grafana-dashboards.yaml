apiVersion: 1
providers:
  - name: eoio
    type: file
    options: {path: /etc/grafana/dashboards}
