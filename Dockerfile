# The web server and the scheduler. A worker runs on its GPU host, beside that host's drivers.
FROM python:3.13-slim
COPY . /source
RUN pip install --no-cache-dir --constraint /source/requirements.txt --constraint /source/requirements-dev.txt \
        "/source[postgresql]" \
    && rm -r /source \
    && useradd --system --create-home --home-dir /data opmatrix
USER opmatrix
ENV OPMATRIX_HOME=/data
EXPOSE 8000
ENTRYPOINT ["opmatrix"]
CMD ["web", "--host", "0.0.0.0"]
