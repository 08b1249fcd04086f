apiVersion: 1
providers:
  - name: bsemu
    type: file
    options:
      path: /etc/grafana/dashboards
