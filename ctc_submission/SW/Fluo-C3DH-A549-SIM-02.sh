#!/bin/sh
exec bash "$(dirname -- "$0")/run.sh" tracking Fluo-C3DH-A549-SIM 02
