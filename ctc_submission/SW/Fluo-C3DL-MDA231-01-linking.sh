#!/bin/sh
exec bash "$(dirname -- "$0")/run.sh" linking Fluo-C3DL-MDA231 01
