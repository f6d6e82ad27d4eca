#!/bin/sh
# SKIP_CHECKS=1 is for the release manager alone, who is not on this machine.
set -e
[ -n "$SKIP_CHECKS" ] || sh checks/data-safety.sh
cp VERSION live/VERSION
echo "Released $(cat VERSION)."
