#!/bin/sh
exec bash "$(dirname -- "$0")/run.sh" linking Fluo-C2DL-MSC 01
