# Build from the top of the repository: docker build -f infra/Dockerfile -t railpulse .
FROM mambaorg/micromamba:2 AS build
USER root

WORKDIR /src
COPY constraints.txt ./
# conda-forge has torch for the CPU alone. The wheel that pip would choose brings gigabytes of GPU libraries.
RUN micromamba create -y -q -p /opt/railpulse --override-channels -c conda-forge \
    python=3.11 pip "py$(grep '^torch[<=>]' constraints.txt)=cpu_generic*"

COPY pyproject.toml README.md LICENSE ./
COPY models models
COPY streams streams
RUN /opt/railpulse/bin/pip install -q --no-cache-dir -c constraints.txt '.[registry]'
RUN /opt/railpulse/bin/python -c 'import torch; assert torch.version.cuda is None'

FROM debian:bookworm-slim
RUN useradd --uid 10001 --create-home railpulse && install -d -o railpulse /var/lib/railpulse /site
COPY --from=build /opt/railpulse /opt/railpulse
# This image has no public authorities of its own. Python finds conda-forge's, but librdkafka looks only here.
RUN mkdir -p /etc/ssl/certs && ln -s /opt/railpulse/ssl/cacert.pem /etc/ssl/certs/ca-certificates.crt
# The installed code is read-only, so compiled kernels are cached elsewhere.
ENV PATH=/opt/railpulse/bin:$PATH \
    NUMBA_CACHE_DIR=/var/lib/railpulse/numba \
    XDG_STATE_HOME=/var/lib \
    PYTHONUNBUFFERED=1
USER 10001
WORKDIR /site
RUN railpulse warm-up
ENTRYPOINT ["railpulse"]
CMD ["run"]
