# For `ray up`: an on-demand head, and spot GPU workers that exist only while there is work.
# Replace REGISTRY, BUCKET and AMI_ID, and create the two instance profiles: see
# docs/kubernetes-and-aws.md.
cluster_name: lsum
auth_mode: token
max_workers: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  # One zone, because gradients that cross zones are charged for.
  availability_zone: us-west-2a
  cache_stopped_nodes: false # a stopped node's disk still costs

auth:
  ssh_user: ubuntu

docker:
  image: REGISTRY/lsum:0.1.0
  container_name: lsum
  run_options:
    - --ulimit nofile=65536:65536
    - --env LSUM_CORPORA=s3://BUCKET/corpora
  worker_run_options:
    - --gpus all

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0} # the driver runs here, and no task may crowd it out
    node_config:
      InstanceType: m6i.xlarge
      # Ray's default is Ubuntu 18.04 with CUDA 11.2, too old for this PyTorch.
      ImageId: &machine-image AMI_ID
      IamInstanceProfile: {Name: lsum-head}
      MetadataOptions: &metadata {HttpTokens: required}
      BlockDeviceMappings: &disks
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, VolumeType: gp3, Encrypted: true}
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 8, GPU: 1}
    node_config:
      InstanceType: g6.2xlarge # one L4 of 24 GB, with bf16
      InstanceMarketOptions: {MarketType: spot}
      ImageId: *machine-image
      # Ray would give the workers no role, and they write the checkpoints.
      IamInstanceProfile: {Name: lsum-worker}
      MetadataOptions: *metadata
      BlockDeviceMappings: *disks

# On the host, before the pull. Remove it for a registry other than ECR.
initialization_commands:
  - >-
    aws ecr get-login-password --region us-west-2
    | docker login --username AWS --password-stdin REGISTRY

# The image has everything. Left out, these would be Ray's defaults, which run pip.
setup_commands: []
head_setup_commands: []

# Ray's default puts the dashboard on every interface. Reach it by `ray dashboard`.
head_start_ray_commands:
  - ray stop
  - >-
    ray start --head --port=6379 --dashboard-host=127.0.0.1
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
