# shellcheck shell=bash
# What ./dev installs. Each function does nothing if its part is already there. They also run as
# the condition of an `if`, where bash ignores `set -e`, so each passes its failures on by hand.

tools=$PWD/.tools
venv=$tools/venv

say() { echo "dev: $*" >&2; }

as_root() {
  if [ "$(id -u)" = 0 ]; then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    say "this needs root, and there is no sudo: $*"
    return 1
  fi
}

# apt_packages GROUP installs requirements/apt-GROUP.txt.
apt_packages() {
  if ! command -v apt-get >/dev/null; then
    say "no apt-get: assuming that the equivalents of requirements/apt-$1.txt are installed"
    return
  fi
  local package missing=()
  while read -r package; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
      missing+=("$package")
  done <"requirements/apt-$1.txt"
  [ ${#missing[@]} = 0 ] && return
  say "installing ${missing[*]}"
  as_root apt-get -qq update &&
    as_root env DEBIAN_FRONTEND=noninteractive \
      apt-get -qq install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# pip_packages GROUP installs requirements/GROUP.txt.
pip_packages() {
  local wanted=requirements/$1.txt installed=$venv/installed-$1.txt
  if ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
    python3 -m venv --clear "$venv" || return
  fi
  cmp -s "$wanted" "$installed" && return
  say "installing $wanted into .tools/venv"
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile -r "$wanted" &&
    cp "$wanted" "$installed"
}

newer_level_zero_loader() {
  [ -e "$tools/ze/lib/libze_loader.so.1" ] && return
  if ! command -v micromamba >/dev/null; then
    say "micromamba is not installed"
    return 1
  fi
  say "installing a newer Level Zero loader into .tools/ze"
  micromamba create --quiet --yes --prefix "$tools/ze" --channel conda-forge level-zero=1.33.1
}

newer_ocloc() {
  local driver=$tools/sid/root/usr/lib/x86_64-linux-gnu/libze_intel_gpu.so.1
  [ -x "$tools/ocloc" ] && [ -e "$driver" ] && return
  say "unpacking Intel's GPU compiler and driver into .tools"
  mkdir -p "$tools" && scripts/install-ocloc.sh "$tools"
}

cuda_assembler() {
  type -P ptxas >/dev/null || [ -x "$tools/ptxas" ] && return
  pip_packages ptxas &&
    ln -sfr "$venv"/lib/python*/site-packages/nvidia/cuda_nvcc/bin/ptxas "$tools/ptxas"
}

# optional WHAT COMMAND... goes on if COMMAND fails.
optional() {
  local what=$1
  shift
  "$@" || say "could not install $what; whatever needs it will be skipped"
}

setup_build() {
  apt_packages build
  pip_packages tools
  optional "Intel's CPU OpenCL runtime" pip_packages simulator
}

setup_demo() {
  setup_build
  optional "Intel's GPU compiler" newer_ocloc
}

setup_everything() {
  setup_demo
  optional "the cross compiler or qemu" apt_packages test
  optional "Intel's SYCL runtime" pip_packages sycl
  optional "PyTorch" pip_packages torch
  optional "ptxas" cuda_assembler
  optional "the newer Level Zero loader" newer_level_zero_loader
}
