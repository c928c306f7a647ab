# A cluster of EC2 machines: `ray up infra/aws.yaml`. Set the images, the bucket and the instance profiles first.
# All nodes share the token in ~/.ray/auth_token, which `ray get-auth-token --generate` makes.
cluster_name: rxnpkg
max_workers: 12
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: rxnpkg:gpu
  container_name: rxnpkg
  run_options:
    - --env RXN_HOME=s3://my-bucket/rxnpkg
    - --env RAY_AUTH_MODE=token

file_mounts:
  ~/.ray/auth_token: ~/.ray/auth_token

cluster_synced_files: []

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}
    node_config:
      InstanceType: m7a.xlarge
      IamInstanceProfile: {Name: rxnpkg-head}
      BlockDeviceMappings: &disk [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 200}}]
  cpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 8}
    node_config:
      InstanceType: m7a.2xlarge
      IamInstanceProfile: {Name: rxnpkg-worker}
      BlockDeviceMappings: *disk
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 8, GPU: 1}
    node_config:
      InstanceType: g6.2xlarge
      IamInstanceProfile: {Name: rxnpkg-worker}
      BlockDeviceMappings: *disk

# The image has all that is needed.
setup_commands: []
head_setup_commands: [pip install --user boto3]
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml --dashboard-host=127.0.0.1
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
