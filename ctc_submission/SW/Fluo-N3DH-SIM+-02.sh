#!/bin/sh
exec bash "$(dirname -- "$0")/run.sh" tracking Fluo-N3DH-SIM+ 02
