#!/bin/sh
exec bash "$(dirname -- "$0")/run.sh" linking Fluo-C3DH-A549-SIM 01
