#!/bin/sh
exec bash "$(dirname -- "$0")/run.sh" tracking BF-C2DL-MuSC 01
