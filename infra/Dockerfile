# From the repository's root:
#   docker build -f infra/Dockerfile -t rxnpkg:cpu .
#   docker build -f infra/Dockerfile -t rxnpkg:gpu --build-arg TORCH=cu130 .
# torch's CUDA builds bring their own libraries, so one base serves both. The host needs only the driver.
FROM python:3.11-slim-bookworm

# KubeRay's probes use wget, `ray up` uses rsync and ssh, and RDKit's drawing code links against the rest.
RUN apt-get update \
 && apt-get install -y --no-install-recommends wget rsync openssh-client libexpat1 libxext6 libxrender1 \
 && rm -rf /var/lib/apt/lists/*

ARG TORCH=cpu
RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir uv \
 && uv pip install --system --no-cache --torch-backend "$TORCH" --constraint /source/requirements.lock '/source[ord]'

RUN useradd --create-home --uid 1000 ray
USER ray
WORKDIR /home/ray
COPY --chown=ray rayjobs rayjobs
ENV RAY_USAGE_STATS_ENABLED=0 NVIDIA_DRIVER_CAPABILITIES=compute,utility
