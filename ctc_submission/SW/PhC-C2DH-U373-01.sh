#!/bin/sh
exec bash "$(dirname -- "$0")/run.sh" tracking PhC-C2DH-U373 01
