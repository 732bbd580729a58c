#!/bin/sh
# Usage: need.sh NAME...
# Installs those of the named programs that are missing, with the system's
# package manager. No system-wide service is started or enabled.
set -eu

# Where internal/local also looks, and where Debian keeps daemons.
for folder in /usr/lib/postgresql/*/bin /usr/pgsql-*/bin /usr/libexec/postgresql* \
	/opt/homebrew/opt/postgresql*/bin /usr/local/opt/postgresql*/bin \
	/home/linuxbrew/.linuxbrew/opt/postgresql*/bin /Applications/Postgres.app/Contents/Versions/*/bin \
	/opt/homebrew/bin /usr/local/bin /usr/bin /usr/sbin; do
	PATH=$PATH:$folder
done

fail() {
	echo "$*" >&2
	exit 1
}

has() { command -v "$1" >/dev/null; }

installed() {
	case $1 in
	redis) has redis-server || has valkey-server ;;
	varnish) has varnishd ;;
	xkey) find /usr/lib /usr/lib64 /usr/local/lib -maxdepth 4 -name libvmod_xkey.so 2>/dev/null | grep -q . ;;
	compose) has docker-compose ;;
	*) has "$1" ;;
	esac
}

packages() {
	case $manager:$1 in
	apt-get:postgres | apk:postgres | pacman:postgres) echo postgresql ;;
	dnf:postgres) echo postgresql-server ;;
	brew:postgres) echo postgresql@18 ;;
	apt-get:redis) echo redis-server ;;
	pacman:redis) echo valkey ;;
	*:redis) echo redis ;;
	apt-get:cc) echo gcc libc6-dev ;;
	apk:cc) echo gcc musl-dev ;;
	*:cc) echo gcc ;;
	apt-get:xkey) echo varnish-modules ;;
	apt-get:promtool) echo prometheus ;;
	apt-get:compose) echo docker-compose ;;
	apt-get:*) echo "$1" ;;
	*) fail "$1 is missing, and only its Debian package is known. Install it and run this again." ;;
	esac
}

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

enabled_units() {
	if has systemctl; then systemctl list-unit-files --state=enabled --no-legend 2>/dev/null | cut -d ' ' -f 1; fi
}

# Debian starts and enables what it installs. A policy-rc.d that answers 101
# forbids the start, and the units that turn out to be new are then disabled.
apt_install() {
	policy=/usr/sbin/policy-rc.d
	if [ ! -e $policy ]; then
		trap 'as_root rm -f $policy' EXIT
		trap 'exit 1' HUP INT TERM
		printf '#!/bin/sh\nexit 101\n' | as_root tee $policy >/dev/null
		as_root chmod 755 $policy
	fi
	before=$(enabled_units)
	# One unreachable source must not stop an install from the others.
	as_root apt-get update -qq || true
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
	for unit in $(enabled_units); do
		if ! echo "$before" | grep -qxF -- "$unit"; then as_root systemctl disable "$unit"; fi
	done
}

missing=
for name; do
	installed "$name" || missing="$missing $name"
done
[ -n "$missing" ] || exit 0

manager=
for candidate in apt-get dnf apk pacman brew; do
	if has $candidate; then
		manager=$candidate
		break
	fi
done
[ -n "$manager" ] || fail "Missing:$missing. None of apt-get, dnf, apk, pacman and brew was found; install them yourself."

wanted=
for name in $missing; do
	wanted="$wanted $(packages "$name")"
done
if [ "$manager" != brew ] && [ "$(id -u)" != 0 ]; then
	has sudo || fail "Missing:$missing. There is no sudo here; as root, install these with $manager:$wanted"
	echo "Missing:$missing. Installing with sudo $manager:$wanted"
else
	echo "Missing:$missing. Installing with $manager:$wanted"
fi

# shellcheck disable=SC2086 # A list of package names.
case $manager in
apt-get) apt_install $wanted ;;
dnf) as_root dnf install -y $wanted ;;
apk) as_root apk add $wanted ;;
pacman) as_root pacman -S --needed --noconfirm $wanted ;;
brew) brew install $wanted ;;
esac
