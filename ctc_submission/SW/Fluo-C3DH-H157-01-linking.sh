#!/bin/sh
exec bash "$(dirname -- "$0")/run.sh" linking Fluo-C3DH-H157 01
