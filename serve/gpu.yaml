# As cluster.yaml, with four model replicas to a GPU:  serve deploy serve/gpu.yaml
# Every node needs RXN_HOME and RXN_API_KEY in its environment. Without the key, the deployment fails.
proxy_location: EveryNode
http_options: {host: 0.0.0.0, port: 8000}
logging_config: {enable_access_log: false}
applications:
  - name: rxnpkg
    import_path: rxnpkg.serving.graph:build
    args: {public: true}
    deployments:
      - name: Gateway
        ray_actor_options: {num_cpus: 1}
        autoscaling_config: {min_replicas: 2, max_replicas: 8, target_ongoing_requests: 32, upscale_delay_s: 10, downscale_delay_s: 300}
      # A request to a stage is a whole batch, so one at a time keeps a replica busy.
      - name: Conditions
        ray_actor_options: {num_cpus: 1, num_gpus: 0.25, runtime_env: {env_vars: {RXN_DEVICE: cuda}}}
        autoscaling_config: {min_replicas: 2, max_replicas: 16, target_ongoing_requests: 1, upscale_delay_s: 10, downscale_delay_s: 300}
      - name: Yields
        ray_actor_options: {num_cpus: 1, num_gpus: 0.25, runtime_env: {env_vars: {RXN_DEVICE: cuda}}}
        autoscaling_config: {min_replicas: 1, max_replicas: 16, target_ongoing_requests: 1, upscale_delay_s: 10, downscale_delay_s: 300}
