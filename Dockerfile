FROM python:3.12-slim

ENV PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 GEOSHIELD_DATA_DIR=/data
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --create-home --uid 1000 geoshield \
    && install --directory --owner geoshield /data /backups /var/lib/geoshield-maintenance
# For uploaded agents: the sandbox, and Node.js for those in JavaScript.
RUN apt-get update && apt-get install --yes --no-install-recommends bubblewrap libseccomp2 nodejs \
    && rm -r /var/lib/apt/lists/*

WORKDIR /app
COPY requirements.txt .
RUN pip install --requirement requirements.txt
# wordllama has no wheel for Linux on Arm. Only its data files are read, so another platform's wheel serves.
RUN pip show --quiet wordllama || pip install --no-deps --only-binary :all: --platform manylinux2014_x86_64 \
    --target /usr/local/lib/python3.12/site-packages wordllama==0.4.0.post1
COPY . .
RUN pip install --no-deps .

USER 1000
EXPOSE 7860
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:7860/health')"]
CMD ["geoshield", "up", "--host", "0.0.0.0", "--port", "7860"]
