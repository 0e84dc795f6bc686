FROM python:3.12-slim

WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY easerve easerve
COPY trainer trainer
COPY app app
ARG EXTRAS=dask,postgres,s3
RUN pip install --no-cache-dir --constraint constraints.txt ".[$EXTRAS]" \
    && useradd --uid 10001 --home-dir /var/lib/easerve --create-home easerve

USER 10001
WORKDIR /var/lib/easerve
ENV EASERVE_HOME=/var/lib/easerve NUMBA_CACHE_DIR=/var/lib/easerve/kernels
EXPOSE 8000
CMD ["easerve", "serve", "--host", "0.0.0.0"]
