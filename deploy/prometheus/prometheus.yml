# A Prometheus configuration for nodes outside Kubernetes. Put your own nodes in `targets`.
global:
  evaluation_interval: 30s

rule_files:
  - rules.yml

scrape_configs:
  - job_name: warpgauge
    scrape_interval: 30s  # the default of --collect-interval
    static_configs:
      - targets: ["localhost:9400"]
    # For nodes with a --web-config-file:
    # scheme: https
    # tls_config: {ca_file: ca.crt, cert_file: prometheus.crt, key_file: prometheus.key}
    # basic_auth: {username: prometheus, password_file: password.txt}
