#!/bin/sh
exec bash "$(dirname -- "$0")/run.sh" linking Fluo-N3DL-TRIF 02
