#!/bin/sh
# Builds the wheel of one platform, with that platform's programs inside.
# $PYTHON needs build, setuptools and wheel. Nothing is downloaded.
set -eu
if [ $# -ne 3 ]; then
	echo "usage: [PYTHON=python3] $0 BIN_DIR PLATFORM_TAG OUT_DIR" >&2
	exit 2
fi
programs=$1 platform=$2 out=$3 python=${PYTHON:-python3} source=$(dirname "$0")
if [ ! -f "$programs/arrowfit" ] && [ ! -f "$programs/arrowfit.exe" ]; then
	echo "$0: $programs does not hold arrowfit" >&2
	exit 1
fi
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$stage/arrowfit/bin" "$stage/arrowfit_spark" "$out"
cp "$source/pyproject.toml" "$source/../LICENSE" "$stage"
for package in arrowfit arrowfit_spark; do
	cp "$source/$package"/*.py "$source/$package/py.typed" "$stage/$package"
done
cp "$programs"/arrowfit* "$stage/arrowfit/bin"
if ! "$python" -m build --wheel --no-isolation --outdir "$stage/dist" "$stage" >"$stage/log" 2>&1; then
	cat "$stage/log" >&2
	exit 1
fi
wheel=$("$python" -m wheel tags --remove --platform-tag "$platform" "$stage"/dist/*.whl)
mv "$stage/dist/$wheel" "$out"
echo "$out/$wheel"
