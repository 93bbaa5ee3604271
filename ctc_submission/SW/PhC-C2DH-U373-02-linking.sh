#!/bin/sh
exec bash "$(dirname -- "$0")/run.sh" linking PhC-C2DH-U373 02
