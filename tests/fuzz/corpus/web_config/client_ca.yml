tls_server_config:
  client_auth_type: VerifyClientCertIfGiven
  client_allowed_sans: [a.test, 127.0.0.1]
  client_ca: |
    -----BEGIN CERTIFICATE-----
    MIIBLDCB36ADAgECAhRty8E4emoNW7sSqYep96oY+Rf0YDAFBgMrZXAwDDEKMAgG
    A1UEAwwBYTAeFw0yNjEyMjUxMDE5MjRaFw0yNjEyMjYxMDE5MjRaMAwxCjAIBgNV
    BAMMAWEwKjAFBgMrZXADIQB4pghv8uZ5slXQ74QsRf2ZKrNi1ss7wy//d01DI50/
    O6NTMFEwHQYDVR0OBBYEFHwur2YK8Tb4O49ux4b1dzWDxNwJMB8GA1UdIwQYMBaA
    FHwur2YK8Tb4O49ux4b1dzWDxNwJMA8GA1UdEwEB/wQFMAMBAf8wBQYDK2VwA0EA
    BYktiltru3z3ovqp7zm8cho88JtnDGxiZN/LrJrVG/8vk/9V32DbetchoRh712JJ
    dG1KAKWMRnjuZpKgaxFiBA==
    -----END CERTIFICATE-----
