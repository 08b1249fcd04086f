"""The dashboards, in Grafana's own SDK. `python -m deploy.grafana.source` writes their JSON."""
