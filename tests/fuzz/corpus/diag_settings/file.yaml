version: "1.0"
spec: dcgm-diag-v1
skus:
  - name: Tesla T4
    id: 1eb8
    targeted_power: &power
      is_allowed: true
      target_power: 70.0
      use_dgemm: false
    pcie:
      max_pcie_replays: 8
      h2d_d2h_single_pinned:
        min_pci_width: 16.0
  - name: H100
    id: 2330
    targeted_power: *power
    memory_bandwidth: {minimum_bandwidth: 1905000}
