#!/bin/sh
exec bash "$(dirname -- "$0")/run.sh" tracking PhC-C2DL-PSC 01
