#!/bin/sh
# Wipes a database and loads the seed data. With no argument, it takes the database from .env.
set -eu
cd "$(dirname "$0")/.."
. ./.env
target=${1:-$DATABASE}
rm -f "$target"
sqlite3 "$target" < seed.sql
echo "reset $target"
