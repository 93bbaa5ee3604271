#!/bin/sh
exec bash "$(dirname -- "$0")/run.sh" tracking Fluo-C2DL-Huh7 01
