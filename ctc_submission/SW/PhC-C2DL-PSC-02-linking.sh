#!/bin/sh
exec bash "$(dirname -- "$0")/run.sh" linking PhC-C2DL-PSC 02
