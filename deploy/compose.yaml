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
      - data:/var/lib/sluice
    stop_grace_period: 40s # Ten seconds more than shutdown_grace.
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  # docker compose --profile shared up replica
  replica:
    profiles: [shared]
    build: ..
    image: sluice
    deploy: {replicas: 3}
    depends_on: {database: {condition: service_healthy}}
    networks: [default, database]
    ports:
      - 127.0.0.1:50061-50063:50051
      - 127.0.0.1:9471-9473:9464
    volumes:
      - ./replica.yaml:/etc/sluice/sluice.yaml:ro
    stop_grace_period: 40s
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  # It asks for no password, so it publishes no port and shares a network with the replicas alone.
  database:
    profiles: [shared]
    image: postgres:17
    networks: [database]
    environment:
      POSTGRES_USER: sluice
      POSTGRES_HOST_AUTH_METHOD: trust
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, sluice]
      interval: 2s
    volumes:
      - database:/var/lib/postgresql/data
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yml:/etc/prometheus/alerts.yml:ro
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    ports:
      - 127.0.0.1:3000:3000
    # There is no account, and so no password. Whoever reaches the port may look, and no more.
    environment:
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/sluice.json
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/sluice.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/sluice.yaml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/sluice.json:ro
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

networks:
  database: {internal: true}

volumes:
  data:
  database:
