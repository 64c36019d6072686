# One image for heads and workers. From the checkout's root:
#   docker build -f cluster/Dockerfile -t REGISTRY/lsum:0.1.0 .
# No CUDA base image: PyTorch's wheels bring the libraries, and lsum builds no DeepSpeed op.
FROM python:3.11-slim-bookworm

# gcc, libc6-dev: Triton, to which PyTorch hands some GPU operations, compiles its launchers.
# openssh-client, rsync: `ray up` copies files in, and its head sets up the workers.
# wget: the readiness probe that KubeRay adds to a Serve worker that has none.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev openssh-client rsync wget \
    && rm -rf /var/lib/apt/lists/*

# No virtual environment: KubeRay and `ray up` may use login shells, which reset PATH.
# The dependencies are gigabytes, so they get a layer that a change of code leaves alone.
# boto3 is for Ray's AWS autoscaler, peft for LoRA, and openai for chat endpoints.
WORKDIR /opt/lsum
COPY pyproject.toml constraints.txt ./
RUN python -c 'import tomllib; project = tomllib.load(open("pyproject.toml", "rb"))["project"]; \
print(*project["dependencies"], sep="\n")' > requirements.txt \
    && pip install --no-cache-dir -c constraints.txt -r requirements.txt boto3 openai peft
COPY . .
RUN pip install --no-cache-dir -c constraints.txt .

# `ray up` mounts the token into ~/.ray, readable only by the host's user, whose id is 1000.
RUN useradd --create-home --uid 1000 --shell /bin/bash lsum \
    && install --directory --owner lsum /home/lsum/.ray
USER 1000
# `ray up` learns the home from this variable.
ENV HOME=/home/lsum
WORKDIR /home/lsum

# The check's entailment model is in the image, so that a new node does not wait for the Hub.
# Left empty, this means lsum's default.
ARG LSUM_ENTAILMENT_MODEL=""
ENV LSUM_ENTAILMENT_MODEL=$LSUM_ENTAILMENT_MODEL
RUN python -c 'from lsum_core import check; check("It helped.", "It helped.")'

# After `ray job stop`, time to finish the update and save a checkpoint. Ray's default is 3 s.
ENV RAY_JOB_STOP_WAIT_TIME_S=300
ENV RAY_USAGE_STATS_ENABLED=0
# Some clusters, such as GKE, mount the NVIDIA driver here and do not tell the loader.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
