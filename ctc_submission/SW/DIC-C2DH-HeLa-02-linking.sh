#!/bin/sh
exec bash "$(dirname -- "$0")/run.sh" linking DIC-C2DH-HeLa 02
