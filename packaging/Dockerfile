# An image that holds only the portable build, to be copied over any image with glibc 2.28 or later:
#
#     docker build -f packaging/Dockerfile -t cudashim .
#
#     COPY --from=cudashim / /
#     ENV LD_PRELOAD=/usr/lib/cudashim/libcudashim.so

ARG DEBIAN=debian:12-slim
ARG MICROMAMBA=mambaorg/micromamba:2

FROM $MICROMAMBA AS micromamba

FROM $DEBIAN AS build
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates gcc libc6-dev meson
COPY --from=micromamba /bin/micromamba /usr/local/bin/
COPY . /src
# COPY runs no ldconfig, so for its bare name the shim must lie where glibc looks without its cache:
# in /usr/lib on Debian and Ubuntu, in /usr/lib64 on Red Hat's images.
RUN DIST=/dist /src/packaging/build tarball && \
    mkdir -p /image/etc/cudashim.d /image/usr/lib/cudashim /image/usr/lib64 && \
    tar -xzf /dist/*.tar.gz --strip-components=1 -C /image/usr && \
    cp /image/usr/lib/libcudashim*.so /image/usr/lib64/ && \
    ln -s ../libcudashim.so /image/usr/lib/cudashim/

FROM scratch
COPY --from=build /image /
