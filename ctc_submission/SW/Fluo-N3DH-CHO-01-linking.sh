#!/bin/sh
exec bash "$(dirname -- "$0")/run.sh" linking Fluo-N3DH-CHO 01
