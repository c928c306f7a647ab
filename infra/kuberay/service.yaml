# The promoted models behind an autoscaled endpoint. The secret `rxnpkg-settings` must also hold RXN_API_KEY.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: rxnpkg
spec:
  serveConfigV2: |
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
          - name: Conditions
            ray_actor_options: {num_cpus: 1}
            autoscaling_config: {min_replicas: 2, max_replicas: 16, target_ongoing_requests: 1, upscale_delay_s: 10, downscale_delay_s: 300}
          - name: Yields
            ray_actor_options: {num_cpus: 1}
            autoscaling_config: {min_replicas: 1, max_replicas: 16, target_ongoing_requests: 1, upscale_delay_s: 10, downscale_delay_s: 300}
  rayClusterConfig:
    rayVersion: "2.61.0"
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2, idleTimeoutSeconds: 300}
    headGroupSpec:
      # It offers no CPUs, which keeps the replicas on the workers.
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          containers:
            - name: head
              image: rxnpkg:cpu
              envFrom: [{secretRef: {name: rxnpkg-settings}}]
              resources:
                limits: {cpu: "4", memory: 16Gi}
    workerGroupSpecs:
      - groupName: cpu
        minReplicas: 1
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: rxnpkg:cpu
                envFrom: [{secretRef: {name: rxnpkg-settings}}]
                resources:
                  limits: {cpu: "8", memory: 24Gi}
