# The promoted models, for this machine alone:  serve run serve/local.yaml
proxy_location: HeadOnly
http_options: {host: 127.0.0.1, port: 8000}
logging_config: {enable_access_log: false}
applications:
  - name: rxnpkg
    import_path: rxnpkg.serving.graph:build
    args:
      models: []  # or such as [suzuki, suzuki-yield@2]
      replicas: 2
