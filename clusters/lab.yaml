# A lab's own machines, which all mount /shared. Change the addresses, the user and the three
# /shared paths. Run `make setup` once in the checkout, /shared/gec-study, and then:
#
#   ray up clusters/lab.yaml
#   ray submit clusters/lab.yaml studies/back_translation.py -- --preset paper
cluster_name: gec-study-lab

provider:
  type: local
  head_ip: 192.0.2.10
  worker_ips: [192.0.2.11, 192.0.2.12]

auth:
  ssh_user: YOUR_USER
  # Ray copies this key to the head, so make one for the purpose.
  ssh_private_key: ~/.ssh/gec-study

# Ray runs everything, the study included, in a shell that has read ~/.bashrc.
setup_commands:
  - |
    printf '%s\n' >~/.gec-study-env \
      'export PATH=/shared/gec-study/.venv/bin:$PATH' \
      'export GEC_STUDY_HOME=/shared/study-home GEC_STUDY_DATA=/shared/gec-data' \
      'export RAY_USAGE_STATS_ENABLED=0 RAY_JOB_STOP_WAIT_TIME_S=60'
  - grep -qs gec-study-env ~/.bashrc || echo 'source ~/.gec-study-env' >>~/.bashrc

# Ray's default commands begin with `ray stop`, which would end any other Ray on a shared machine.
head_start_ray_commands:
  - ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray start --address=$RAY_HEAD_IP:6379
