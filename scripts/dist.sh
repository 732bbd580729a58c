#!/bin/sh
# Usage: dist.sh OS/ARCH...
# Builds one archive of $VERSION for each platform, and their checksums, in dist/.
set -eu

rm -rf dist
for platform; do
	os=${platform%/*} arch=${platform#*/}
	name=feedline_${VERSION}_${os}_$arch
	GOOS=$os GOARCH=$arch scripts/build.sh "dist/$name"
	for extra in README.md LICENSE* docs deploy; do
		if [ -e "$extra" ]; then cp -R "$extra" "dist/$name/"; fi
	done
	tar -C dist -czf "dist/$name.tar.gz" "$name"
	rm -r "dist/$name"
done

cd dist
if command -v sha256sum >/dev/null; then
	sha256sum -- *.tar.gz >SHA256SUMS
else
	shasum -a 256 -- *.tar.gz >SHA256SUMS
fi
cat SHA256SUMS
