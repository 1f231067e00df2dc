# BUILD_IMAGE needs micromamba. RUNTIME_IMAGE needs glibc 2.34 or later, and can be whatever your
# job programs need, such as python:3.13-slim.
ARG BUILD_IMAGE=mambaorg/micromamba:2
ARG RUNTIME_IMAGE=debian:12-slim

FROM ${BUILD_IMAGE} AS build
USER root
WORKDIR /src
# conda-forge's gRPC is current. Debian's has remote faults that are not patched.
COPY deploy/conda-packages.txt deploy/
RUN micromamba create -q -y -p /toolchain --override-channels -c conda-forge \
    --file deploy/conda-packages.txt
COPY CMakeLists.txt CMakePresets.json ./
COPY cmake cmake
COPY proto proto
COPY pools pools
COPY metrics metrics
COPY server server
RUN micromamba run -p /toolchain sh -ec ' \
      cmake --preset current -DSLUICE_TESTS=OFF -DCMAKE_BUILD_RPATH=\$ORIGIN/../lib; \
      cmake --build build/current; \
      install -D build/current/sluice /opt/sluice/bin/sluice; \
      mkdir /opt/sluice/lib; \
      cp $(ldd build/current/sluice | grep -o "/toolchain/[^ ]*") /opt/sluice/lib; \
      $STRIP /opt/sluice/bin/* /opt/sluice/lib/*'

FROM ${RUNTIME_IMAGE}
COPY --from=build /opt/sluice /opt/sluice
# The authorities that outbound TLS trusts, where this build of libcurl looks for them.
COPY --from=build /toolchain/ssl/cacert.pem /toolchain/ssl/cacert.pem
ENV GRPC_DEFAULT_SSL_ROOTS_FILE_PATH=/toolchain/ssl/cacert.pem
COPY deploy/image.yaml /etc/sluice/sluice.yaml
RUN ln -s /opt/sluice/bin/sluice /usr/local/bin/sluice \
    && useradd --uid 10001 --user-group --create-home --home-dir /var/lib/sluice sluice
USER 10001:10001
WORKDIR /var/lib/sluice
EXPOSE 50051 9464
HEALTHCHECK --interval=10s --timeout=5s CMD ["sluice", "health"]
# As process 1, sluice reaps orphans and passes signals on, so the image needs no init.
ENTRYPOINT ["sluice"]
CMD ["serve", "-c", "/etc/sluice/sluice.yaml"]
