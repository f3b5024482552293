# PyPI's packages, from a list in which every file has its hash.
ARG UV
COPY requirements.txt /opt/requirements.txt
RUN --mount=type=secret,id=index . /run/secrets/index \
    && micromamba create --yes --root-prefix /tmp/mamba --prefix /tmp/uv --override-channels --channel conda-forge "$UV" \
    && /tmp/uv/bin/uv pip install --python "$(command -v python)" --no-cache --no-deps --require-hashes \
        --compile-bytecode --requirements /opt/requirements.txt \
    && rm -rf /tmp/mamba /tmp/uv
