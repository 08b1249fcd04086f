global:
  scrape_interval: 2s
  evaluation_interval: 2s

rule_files:
  - alerts.yml

scrape_configs:
  # The clock gathers every host's counters at a window's end, so it alone is scraped.
  - job_name: bsemu
    static_configs:
      - targets: ["clock:9464"]
