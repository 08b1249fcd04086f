# Nothing here may need BuildKit, which a distribution's own Docker often lacks.
FROM python:3.11.14-slim-bookworm AS base
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore

FROM base AS wheel
WORKDIR /source
COPY . .
RUN pip wheel --no-deps --wheel-dir /wheel .

FROM base
COPY requirements/run.txt /opt/bsemu/
RUN pip install --requirement /opt/bsemu/run.txt

# A new volume takes its owner from the folder that it is mounted on.
# With ray_bootstrap_config.yaml at home, a Ray head does not ask the cloud's metadata service where it is.
RUN useradd --create-home --user-group --uid 10001 bsemu \
 && install --directory --owner bsemu --group bsemu --mode 700 /keys /kernels \
 && install --directory --owner bsemu --group bsemu /results \
 && echo '{}' >/home/bsemu/ray_bootstrap_config.yaml

COPY --from=wheel /wheel /opt/bsemu/
COPY deploy/compile_kernels.py deploy/start-ray /usr/local/bin/
RUN pip install --no-deps /opt/bsemu/*.whl \
 && chmod 755 /usr/local/bin/compile_kernels.py /usr/local/bin/start-ray

# Numba keys its cache by processor and features. With both pinned, the kernels are found on any machine.
ARG CPU=generic
ENV NUMBA_CPU_NAME=${CPU} NUMBA_CPU_FEATURES="" BSEMU_CACHE_DIR=/kernels
ENV PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/bsemu
RUN python /usr/local/bin/compile_kernels.py

CMD ["bsemu", "--help"]
