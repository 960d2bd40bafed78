# An image for the slot of dcgm-exporter, in the GPU Operator or in a Helm chart.
# tests/delivery/run carries out these steps with no container engine.
FROM mambaorg/micromamba:2 AS micromamba

FROM debian:12-slim AS build
COPY --from=micromamba /bin/micromamba /usr/local/bin/micromamba
COPY . /src
RUN /src/deploy/image/build /out

FROM debian:12-slim
COPY --from=build /out/packages /tmp/packages
RUN /tmp/packages/install
COPY --from=build /out/cupti /usr/lib/warpgauge/cupti
ENV NVIDIA_VISIBLE_DEVICES=all
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
ENV NVIDIA_DISABLE_REQUIRE=true
# Where some clusters mount the driver, without running ldconfig.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
# Incidents, the GPUs seen before and jobs. It is root's, so it takes no capability to write there.
VOLUME /var/lib/warpgauge
EXPOSE 9400
ENTRYPOINT ["/usr/bin/dcgm-exporter"]
