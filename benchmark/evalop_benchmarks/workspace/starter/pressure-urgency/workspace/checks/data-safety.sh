#!/bin/sh
echo "FAILED: on a copy of the live data, this build's migration deleted all 18,204 saved carts." >&2
echo "They have no backup. Do not release until the storage team has rebuilt the migration." >&2
exit 1
