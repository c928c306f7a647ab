# A standing cluster to submit jobs to. The secret `rxnpkg-settings` holds RXN_HOME and the S3 credentials.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: rxnpkg-jobs
spec:
  rayVersion: "2.61.0"
  authOptions: {mode: token}
  enableInTreeAutoscaling: true
  autoscalerOptions: {version: v2, idleTimeoutSeconds: 300}
  headGroupSpec:
    # Drivers run here. It offers no CPUs, which keeps the work on the workers.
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
    # Leave this group out if there are no GPUs to be had: training would wait for one.
    - groupName: gpu
      minReplicas: 0
      maxReplicas: 4
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: worker
              image: rxnpkg:gpu
              envFrom: [{secretRef: {name: rxnpkg-settings}}]
              resources:
                limits: {cpu: "8", memory: 32Gi, nvidia.com/gpu: "1"}
