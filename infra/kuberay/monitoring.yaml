# For the Prometheus Operator: scrapes Ray's metrics, and the service's, from every Ray pod.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: rxnpkg
spec:
  selector:
    matchLabels: {ray.io/is-ray-node: "yes"}
  podMetricsEndpoints:
    - port: metrics
      relabelings:
        - {sourceLabels: [__meta_kubernetes_pod_label_ray_io_cluster], targetLabel: ray_io_cluster}
