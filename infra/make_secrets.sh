#!/bin/sh
# Adds to .env, in the current folder, each secret that docker-compose.yml needs and it lacks.
set -eu

mkdir -p site
umask 077
touch .env
[ -z "$(tail -c 1 .env)" ] || echo >>.env
for name in HASH_KEY REDIS_PASSWORD OPERATOR_TOKEN WALL_TOKEN METRICS_TOKEN GRAFANA_PASSWORD; do
    grep -q "^$name=" .env || echo "$name=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')" >>.env
done
echo "The secrets are in .env. Keep a copy: backups need HASH_KEY."
