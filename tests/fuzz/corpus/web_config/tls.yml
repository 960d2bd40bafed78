tls_server_config:
  cert_file: node.crt
  key_file: "node.key"
  min_version: TLS11
  max_version: TLS13
  prefer_server_cipher_suites: no
  cipher_suites:
    - TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256
    - TLS_AES_256_GCM_SHA384
  curve_preferences: [X25519, CurveP256]
