#!/bin/sh
exec bash "$(dirname -- "$0")/run.sh" linking Fluo-N2DL-HeLa 02
