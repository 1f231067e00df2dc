name: sluice

services:
  sluice:
    build: ..
    image: sluice
    ports:
      - 127.0.0.1:50051:50051
      - 127.0.0.1:9464:9464
    volumes:
      - ./sluice.yaml:/etc/sluice/sluice.yaml:ro
    stop_grace_period: 40s # Ten seconds more than shutdown_grace.
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
    restart: unless-stopped
