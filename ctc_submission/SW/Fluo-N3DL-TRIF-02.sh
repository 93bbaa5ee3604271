#!/bin/sh
exec bash "$(dirname -- "$0")/run.sh" tracking Fluo-N3DL-TRIF 02
