#!/bin/sh
# Writes to dist/ an archive and a wheel for each platform, and their checksums.
# $PYTHON needs build, setuptools and wheel.
set -eu
cd "$(dirname "$0")/.."
python=${PYTHON:-python3}
version=$(go run ./cmd/arrowfit --version | awk '{print $NF}')
rm -rf dist
mkdir dist

while read -r system processor wheel_tag; do
	name=arrowfit-$version-$system-$processor
	CGO_ENABLED=0 GOOS=$system GOARCH=$processor go build -trimpath -ldflags='-s -w' -o "dist/$name/" ./cmd/...
	PYTHON=$python python/build_wheel.sh "dist/$name" "$wheel_tag" dist
	cp -R LICENSE README.md docs "dist/$name"
	if [ "$system" = windows ]; then
		(cd dist && "$python" -m zipfile --create "$name.zip" "$name")
	else
		tar -C dist -czf "dist/$name.tar.gz" "$name"
	fi
	rm -r "dist/$name"
done <<PLATFORMS
linux amd64 manylinux2014_x86_64
linux arm64 manylinux2014_aarch64
darwin amd64 macosx_12_0_x86_64
darwin arm64 macosx_12_0_arm64
windows amd64 win_amd64
windows arm64 win_arm64
PLATFORMS

cd dist
shasum -a 256 arrowfit* >SHA256SUMS
cat SHA256SUMS
