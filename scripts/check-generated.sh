#!/bin/sh
# Fails if go generate changes, adds or removes a file. Other uncommitted work
# does not count, and the checkout need not be a git repository.
set -eu

checksums() {
	find . \( -path './.*' -o -path ./bin -o -path ./dist \) -prune -o -type f -exec cksum {} + | sort -k 3
}

before=$(mktemp)
trap 'rm -f "$before"' EXIT
checksums >"$before"
go generate ./...
if ! checksums | diff "$before" -; then
	echo "Generated code was out of date: commit what make generate writes." >&2
	exit 1
fi
