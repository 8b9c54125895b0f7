name: mdmem

services:
  mdmem:
    build:
      context: ..
      dockerfile: container/Dockerfile
    image: mdmem
    # The server answers to its host name, which is how other containers call it.
    hostname: mdmem
    environment:
      MDMEM_REMOTE: ${MDMEM_REMOTE:-}
      MDMEM_SERVE_HOSTS: ${MDMEM_SERVE_HOSTS:-}
    ports:
      - 127.0.0.1:6336:6336
    volumes:
      - data:/data
    networks:
      - mdmem
    restart: unless-stopped
    stop_grace_period: 2m
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges:true

volumes:
  data:

networks:
  mdmem:
    name: mdmem
