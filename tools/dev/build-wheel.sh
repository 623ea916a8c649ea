#!/bin/bash
# build-wheel.sh VENV FOLDER: builds the wheel, and gives it the manylinux tag that it has earned.
set -euo pipefail
export PATH=$1/bin:$PATH
source=$(realpath "$(dirname "$0")/../..")
plain=$(mktemp -d)
trap 'rm -rf "$plain"' EXIT
# A folder beside build/ has the same relative paths, so ccache serves both.
pip wheel --quiet --no-deps --no-build-isolation --config-settings=build-dir=build-wheel \
  --config-settings=cmake.define.KGEN_WERROR=ON --wheel-dir "$plain" "$source"
auditwheel repair --wheel-dir "$2" "$plain"/*.whl 2>"$plain/log" || {
  cat "$plain/log" >&2
  exit 1
}
tail -1 "$plain/log"
