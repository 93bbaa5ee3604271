#!/bin/sh
exec bash "$(dirname -- "$0")/run.sh" tracking DIC-C2DH-HeLa 01
