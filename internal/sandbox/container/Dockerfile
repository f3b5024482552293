# The image in which Steelyard runs answers. It needs only "python" on PATH,
# readable by any user. The base must have micromamba and CA certificates.
ARG BASE_IMAGE=docker.io/mambaorg/micromamba:2.9.0@sha256:e0a99b0f17a759e14c2f967dc0ca2d3a3c1ca3c62955f4d20bba770eaaf0184d
FROM ${BASE_IMAGE}

USER 0
ENV PATH=/opt/env/bin:/usr/local/bin:/usr/bin:/bin
COPY packages.txt /opt/packages.txt

# Containers are read-only, so the bytecode is compiled now.
RUN micromamba create --yes --root-prefix /tmp/mamba --prefix /opt/env \
        --override-channels --channel conda-forge --file /opt/packages.txt \
    && rm -rf /tmp/mamba \
    && python -W ignore -c "import compileall; compileall.compile_dir('/opt/env/lib', quiet=2, workers=0)"
