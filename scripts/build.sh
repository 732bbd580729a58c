#!/bin/sh
# Usage: build.sh FOLDER [PROGRAM...]
# Builds static programs (all three by default) that report $VERSION.
set -eu

out=$1
shift
[ $# -gt 0 ] || set -- feedline-server feedline-backfill feedctl

for program; do
	echo "Building $out/$program"
	CGO_ENABLED=0 go build -trimpath -buildvcs=false \
		-ldflags "-s -w -X github.com/feedline/feedline/internal/app.Version=${VERSION:-dev}" \
		-o "$out/$program" "./cmd/${program#feedline-}"
done
