#!/usr/bin/env bash
# Usage: install-spirv-tools.sh TOOLS
# Debian 12's SPIR-V validator does not know Intel's bf16 conversion, so this leaves Debian 13's
# library as TOOLS/libSPIRV-Tools.a.
set -euo pipefail

# shellcheck source=tools/dev/other-debian.sh
source "$(dirname "$0")/other-debian.sh"

open_suite trixie "$1"
"${apt[@]}" install --download-only --no-install-recommends spirv-tools
dpkg -x "$staging"/trixie/archives/spirv-tools_*.deb "$staging/root"

# Debian 12's C library has these under their older names.
renames=()
for function in strtol strtoll strtoul strtoull; do
  renames+=(--redefine-sym "__isoc23_$function=$function")
done
objcopy "${renames[@]}" "$staging"/root/usr/lib/*/libSPIRV-Tools.a "$staging/libSPIRV-Tools.a"
mv "$staging/libSPIRV-Tools.a" "$tools"
