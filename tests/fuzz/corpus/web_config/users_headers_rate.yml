---
basic_auth_users:
  # A comment.
  ann: &hash $2b$10$iCaOwp6dRGD2nGEGnvybOuerFxF39Y/r1tBQgKF/DSr5NUcgSQtgO
  'bob': *hash
http_server_config: {http2: true, headers: {X-Frame-Options: deny, Content-Security-Policy: "a b"}}
rate_limit:
  interval: 1m0.5s
  burst: 20
