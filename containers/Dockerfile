# The targets "cpu" and "gpu" hold every command. Build from the repository's root: make image-cpu image-gpu
ARG BASE=python:3.14-slim-trixie

FROM ${BASE} AS libraries
COPY containers/requirements.txt /opt/requirements.txt
# The optional secret "ca" is a certificate bundle, for sites whose proxy signs its own.
RUN --mount=type=secret,id=ca if [ -s /run/secrets/ca ]; then export PIP_CERT=/run/secrets/ca; fi; \
    python3 -m venv /opt/venv && /opt/venv/bin/pip install --no-cache-dir --no-deps -r /opt/requirements.txt
ENV PATH=/opt/venv/bin:$PATH PYTHONNOUSERSITE=1 PYTHONDONTWRITEBYTECODE=1

FROM libraries AS wheel
COPY . /src
RUN pip wheel --no-cache-dir --no-deps --no-build-isolation --wheel-dir /wheel /src

FROM libraries AS cpu
COPY --from=wheel /wheel /opt/wheel
RUN pip install --no-cache-dir --no-index /opt/wheel/*.whl
USER 65532:65532
CMD ["cellpipe"]

# torch brings its own CUDA libraries. The default release has none for cards older than Turing.
FROM libraries AS gpu
ARG TORCH=2.16.0
RUN --mount=type=secret,id=ca if [ -s /run/secrets/ca ]; then export PIP_CERT=/run/secrets/ca; fi; \
    pip install --no-cache-dir -c /opt/requirements.txt onnx "torch==${TORCH}"
COPY --from=wheel /wheel /opt/wheel
RUN pip install --no-cache-dir --no-index /opt/wheel/*.whl
USER 65532:65532
CMD ["cellpipe"]
