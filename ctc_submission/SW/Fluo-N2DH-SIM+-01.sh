#!/bin/sh
exec bash "$(dirname -- "$0")/run.sh" tracking Fluo-N2DH-SIM+ 01
