# Scrapes a fleet on which each machine runs `hwtally serve --listen :9464`.
scrape_configs:
  - job_name: hwtally
    scrape_interval: 15s
    scrape_timeout: 5s
    # Prometheus rereads these files when they change. One looks like this:
    #   - targets: [node01:9464, node02:9464]
    #     labels: {cluster: training}
    file_sd_configs:
      - files: [hwtally-targets/*.yml]
    relabel_configs:
      # The host without its port, to join with other exporters.
      - source_labels: [__address__]
        regex: '(.+):\d+'
        target_label: host
