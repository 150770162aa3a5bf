# From the repository root:
#   docker build -f docker/Dockerfile -t signgloss:cpu .
#   docker build -f docker/Dockerfile -t signgloss:gpu --target gpu .

# Any glibc image whose `python3` is 3.14 and has venv. CUDA comes from pip.
ARG BASE=python:3.14-slim-trixie

FROM ${BASE} AS builder
RUN python3 -c 'import sys; sys.exit(None if sys.version_info[:2] == (3, 14) else \
    "BASE must have Python 3.14 as python3, and has " + sys.version.split()[0])'
# pip has an environment of its own, so the one that ships holds only what serving needs.
RUN python3 -m venv /opt/pip && python3 -m venv --without-pip /opt/signgloss
ENV PATH=/opt/pip/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source

# The optional secret `ca` is a certificate bundle, for networks that inspect TLS.
FROM builder AS cpu-dependencies
COPY docker/requirements-cpu.txt requirements.txt
RUN --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then export PIP_CERT=/run/secrets/ca; fi \
    && pip --python /opt/signgloss install --no-deps --only-binary :all: -r requirements.txt \
    && pip --python /opt/signgloss check

FROM builder AS gpu-dependencies
COPY docker/requirements-gpu.txt requirements.txt
RUN --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then export PIP_CERT=/run/secrets/ca; fi \
    && pip --python /opt/signgloss install --no-deps --only-binary :all: -r requirements.txt \
    && pip --python /opt/signgloss check

# A layer apart, so that a change of code does not ship gigabytes of CUDA again.
FROM builder AS package
COPY LICENSE NOTICE README.md pyproject.toml ./
COPY signgloss signgloss
COPY docker/healthcheck.py /package/opt/signgloss/
RUN --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then export PIP_CERT=/run/secrets/ca; fi \
    && pip wheel --no-deps . \
    && pip --python /opt/signgloss install --no-deps --root /package signgloss-*.whl \
    && chmod -R a+rX /package

FROM ${BASE} AS runtime
# A new volume mounted at /store takes this owner, which lets `deploy` write to it.
RUN echo 'signgloss:x:10001:10001::/nonexistent:/bin/false' >> /etc/passwd \
    && echo 'signgloss:x:10001:' >> /etc/group \
    && install -d -o 10001 -g 10001 /store
ENV PATH=/opt/signgloss/bin:$PATH PYTHONUNBUFFERED=1 SIGNGLOSS_HOST=0.0.0.0
# Numeric, because Kubernetes cannot check runAsNonRoot against a name.
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=2m \
    CMD ["python", "/opt/signgloss/healthcheck.py"]
ENTRYPOINT ["signgloss"]
CMD ["serve"]

FROM runtime AS gpu
COPY --from=gpu-dependencies /opt/signgloss /opt/signgloss
COPY --from=package /package/opt/signgloss /opt/signgloss
# Not `auto`: without a working GPU this image stops, instead of running on the CPU unnoticed.
ENV SIGNGLOSS_DEVICE=cuda NVIDIA_DRIVER_CAPABILITIES=compute,utility
# GKE mounts the driver here, and does not tell the loader as NVIDIA's container toolkit does.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64 PATH=$PATH:/usr/local/nvidia/bin

# Last, so that it is the default.
FROM runtime AS cpu
COPY --from=cpu-dependencies /opt/signgloss /opt/signgloss
COPY --from=package /package/opt/signgloss /opt/signgloss
