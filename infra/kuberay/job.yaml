# The whole pipeline on a cluster of its own. A retry keeps the datasets, trials and checkpoints that reached S3.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: rxnpkg-pipeline
spec:
  entrypoint: >-
    python /home/ray/rayjobs/run.py /home/ray/rayjobs/pipeline.yaml
    --set input=s3://my-bucket/raw/reactions.csv --set dataset=s3://my-bucket/datasets/suzuki
  backoffLimit: 2
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 600
  rayClusterSpec:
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
