#!/bin/sh
# Usage: conda.sh FOLDER PACKAGE...
# Installs conda-forge packages into FOLDER/bin, once.
set -eu

folder=$1
shift
[ ! -e "$folder/.complete" ] || exit 0

if ! command -v micromamba >/dev/null; then
	echo "This target needs $* from conda-forge, and micromamba is not on PATH. Install micromamba and run it again." >&2
	exit 1
fi
echo "Installing $* from conda-forge into $folder"
umask 022 # Postgres may run as another user.
mkdir -p "$(dirname "$folder")"
micromamba create --yes --quiet --prefix "$folder" --channel conda-forge "$@"
touch "$folder/.complete"
