# A small head on AWS, and up to eight spot GPU nodes that come and go with the work. The home and
# the corpora lie on EFS. Fill in each YOUR_ value, and from the top of the checkout:
#
#   git bundle create .git/cluster.bundle HEAD
#   ray up clusters/aws.yaml
#   ray submit clusters/aws.yaml studies/back_translation.py -- --preset paper
#
# The image needs Ubuntu, an NVIDIA driver, git, make, nfs-common, and conda or Python 3.11 or 3.12.
# The security group must admit SSH from you, and all traffic from itself, EFS's included.
cluster_name: gec-study
max_workers: 8
idle_timeout_minutes: 10

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  # Not a spot machine: the driver and Ray's own state are here.
  head:
    max_workers: 0
    resources: {CPU: 4}
    node_config: &machine
      InstanceType: m6i.xlarge
      ImageId: YOUR_IMAGE
      SecurityGroupIds: [YOUR_SECURITY_GROUP]
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 150, VolumeType: gp3}
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 8, GPU: 1}
    node_config:
      <<: *machine
      InstanceType: g6.2xlarge
      InstanceMarketOptions: {MarketType: spot}

# A node that starts days later still gets this commit, and every manifest names it.
file_mounts:
  ~/gec-study.bundle: .git/cluster.bundle

setup_commands:
  # Without lookupcache=positive, a node may go on believing that a step is missing.
  - >-
    mountpoint -q /shared || (sudo mkdir -p /shared &&
    sudo mount -t nfs4 -o nfsvers=4.1,hard,noresvport,lookupcache=positive YOUR_EFS_HOST:/ /shared &&
    sudo chown ubuntu /shared)
  - >-
    git init -q ~/gec-study && cd ~/gec-study && git fetch -q ~/gec-study.bundle HEAD &&
    git checkout -q --detach FETCH_HEAD && make setup
  - |
    printf '%s\n' >~/.gec-study-env \
      'export PATH=~/gec-study/.venv/bin:$PATH' \
      'export GEC_STUDY_HOME=/shared/study-home GEC_STUDY_DATA=/shared/gec-data' \
      'export RAY_USAGE_STATS_ENABLED=0 RAY_JOB_STOP_WAIT_TIME_S=60'
  - grep -qs gec-study-env ~/.bashrc || echo 'source ~/.gec-study-env' >>~/.bashrc
  - python -c 'import en_core_web_sm' || python -m spacy download en_core_web_sm

head_setup_commands:
  - python -m pip install boto3

head_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379
