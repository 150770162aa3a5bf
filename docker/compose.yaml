# docs/deploy.md has the commands.
name: signgloss

x-container: &container
  build:
    context: ..
    dockerfile: docker/Dockerfile
    target: cpu
  image: signgloss:cpu
  pull_policy: build
  read_only: true
  # Uploads wait here, in memory. Keep it larger than SIGNGLOSS_MAX_SPOOL_BYTES (4 GiB).
  tmpfs: ["/tmp:size=5g,mode=1777"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  signgloss:
    <<: *container
    environment:
      SIGNGLOSS_API_KEY: ${SIGNGLOSS_API_KEY:?set it to the key that clients must send, such as the output of openssl rand -hex 32}
      SIGNGLOSS_MODEL: /store
    ports: ["${PUBLISH:-127.0.0.1:8000}:8000"]
    volumes: ["store:/store:ro"]
    # Longer than SIGNGLOSS_DRAIN_SECONDS (25).
    stop_grace_period: 35s
    restart: unless-stopped

  # The only writer of the store, run on demand:
  #   docker compose run --rm admin deploy demo --store /store
  admin:
    <<: *container
    profiles: [admin]
    command: [--help]
    volumes: ["store:/store"]
    network_mode: none
    healthcheck:
      disable: true

volumes:
  store:
