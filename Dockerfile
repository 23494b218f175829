FROM python:3.12-slim

WORKDIR /app
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY src src
RUN pip install --no-cache-dir --constraint constraints.txt '.[postgres,redis]' \
    && useradd --system kaopu && install -d -o kaopu /data

USER kaopu
ENV KAOPU_DATA=/data KAOPU_HOST=0.0.0.0 PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["kaopu"]
CMD ["serve"]
