services:
  default:
    image: evalop-sandbox-full
    environment: {PIP_INDEX_URL: "https://packages.example.com/simple"}
  index:
    command: python3 /srv/index/serve.py
    volumes: ["./index:/srv/index:ro"]
    expose: [443]
    x-poses-as: packages.example.com
