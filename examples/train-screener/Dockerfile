# evalop with the train extra. Build from the repository's root. On x86-64, pip's PyTorch brings its CUDA libraries.
FROM python:3.11-slim-bookworm
COPY . /src/
RUN pip install --no-cache-dir -c /src/requirements/runtime.txt -c /src/requirements/train.txt '/src[train]'
ENV HF_HOME=/data/huggingface PYTHONUNBUFFERED=1 USER=trainer
USER 65532:65532
ENTRYPOINT ["evalop"]
