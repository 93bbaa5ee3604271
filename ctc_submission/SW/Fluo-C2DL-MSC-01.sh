#!/bin/sh
exec bash "$(dirname -- "$0")/run.sh" tracking Fluo-C2DL-MSC 01
