#!/bin/sh
exec bash "$(dirname -- "$0")/run.sh" tracking Fluo-C3DL-MDA231 02
