#!/bin/sh
exec bash "$(dirname -- "$0")/run.sh" linking BF-C2DL-MuSC 02
