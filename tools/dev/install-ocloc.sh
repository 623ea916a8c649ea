#!/usr/bin/env bash
# Usage: install-ocloc.sh TOOLS
# Debian 12's ocloc and GPU driver predate Battlemage, so this unpacks Debian sid's, with the loader
# and the C library they need, under TOOLS/sid. It leaves TOOLS/ocloc and sid's Level Zero headers in
# TOOLS/include, and installs nothing on the system. If it fails, an earlier copy stays as it was.
set -euo pipefail

# shellcheck source=tools/dev/other-debian.sh
source "$(dirname "$0")/other-debian.sh"

open_suite sid "$1"
sid=$staging/sid
mkdir -p "$tools/include"
"${apt[@]}" install --download-only --no-install-recommends intel-ocloc libigc2 libigdfcl2 \
  libze-dev libze-intel-gpu1 libze1
for package in "$sid"/archives/*.deb; do
  dpkg -x "$package" "$sid/root"
done
rm -rf "$sid/archives" "$sid/lists"

programs=("$sid"/root/usr/bin/ocloc*)
cat >"$staging/ocloc" <<EOF
#!/bin/sh
root=\$(dirname "\$(realpath "\$0")")/sid/root
lib=\$root/usr/lib/x86_64-linux-gnu
exec "\$lib/ld-linux-x86-64.so.2" --library-path "\$lib" "\$root/usr/bin/${programs[-1]##*/}" "\$@"
EOF
chmod +x "$staging/ocloc"
"$staging/ocloc" --version >/dev/null

cp -r "$sid/root/usr/include/level_zero" "$tools/include"
[ ! -e "$tools/sid" ] || mv "$tools/sid" "$staging/replaced"
mv "$sid" "$staging/ocloc" "$tools"
