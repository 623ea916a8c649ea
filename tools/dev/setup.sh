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

# apt_packages GROUP installs tools/dev/requirements/apt-GROUP.txt.
apt_packages() {
  if ! command -v apt-get >/dev/null; then
    say "no apt-get: assuming that the equivalents of tools/dev/requirements/apt-$1.txt are installed"
    return
  fi
  local package missing=()
  while read -r package; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
      missing+=("$package")
  done <"tools/dev/requirements/apt-$1.txt"
  [ ${#missing[@]} = 0 ] && return
  say "installing ${missing[*]}"
  as_root apt-get -qq update &&
    as_root env DEBIAN_FRONTEND=noninteractive \
      apt-get -qq install -y --no-install-recommends "${missing[@]}" >/dev/null
}

python_environment() {
  "$venv/bin/python" -m pip --version >/dev/null 2>&1 || python3 -m venv --clear "$venv"
}

# pip_packages GROUP installs tools/dev/requirements/GROUP.txt.
pip_packages() {
  local wanted=tools/dev/requirements/$1.txt installed=$venv/installed-$1.txt
  python_environment || return
  cmp -s "$wanted" "$installed" && return
  say "installing $wanted into .tools/venv"
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile -r "$wanted" &&
    cp "$wanted" "$installed"
}

# conda_packages FOLDER PACKAGE... installs them into .tools/FOLDER.
conda_packages() {
  local folder=$1
  shift
  if ! command -v micromamba >/dev/null; then
    say "micromamba is not installed"
    return 1
  fi
  say "installing $* into .tools/$folder"
  micromamba create --quiet --yes --prefix "$tools/$folder" --channel conda-forge "$@"
}

newer_level_zero_loader() {
  [ -e "$tools/ze/lib/libze_loader.so.1" ] || conda_packages ze level-zero=1.33.1
}

remove_cpu_torch() {
  find "$venv"/lib/python*/site-packages -maxdepth 1 \
    \( -lname '*/torch/lib/python*' -o -name cpu-torch.pth \) -delete &&
    rm -rf "$tools/torch"
}

# cpu_torch VERSION links conda-forge's build into the venv, where pip then finds it installed.
cpu_torch() {
  local python packages
  python=$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_python_version())') || return
  packages=lib/python$python/site-packages
  conda_packages torch "pytorch=$1=cpu*" "python=$python" &&
    "$venv/bin/python" -m pip uninstall --quiet --quiet --yes torch &&
    ln -sr "$tools/torch/$packages"/{torch,torchgen,functorch,torch-*-info} "$venv/$packages" ||
    return
  # It looks for libraries and headers beside conda's interpreter, and failing that beside itself.
  ln -sf "$tools"/torch/lib/{*.so.*,libomp.so} "$venv/$packages/torch/lib" &&
    ln -sf "$tools"/torch/include/{ATen,c10,caffe2,fmt,omp.h,pybind11,sleef.h,torch} \
      "$venv/$packages/torch/include" || return
  # It needs a newer libstdc++ than Debian's, and whichever is loaded first serves the process.
  # torch.compile's vectorised code calls SLEEF without linking it, as if it were part of PyTorch.
  "$venv/bin/python" -c 'import sys
cpp, sleef = map(ascii, sys.argv[1:])
print(f"import ctypes; ctypes.CDLL({cpp}); ctypes.CDLL({sleef}, ctypes.RTLD_GLOBAL)")' \
    "$tools"/torch/lib/{libstdc++.so.6,libsleef.so} >"$venv/$packages/cpu-torch.pth"
}

# Any build of the pinned version stays, so another can be had by installing it into the venv.
pytorch() {
  local pinned
  pinned=$(sed -n 's/^torch==//p' tools/dev/requirements/torch.txt)
  python_environment || return
  if ! "$venv/bin/python" -c "import importlib.metadata as installed
assert installed.version('torch').split('+')[0] == '$pinned'" 2>/dev/null; then
    rm -f "$venv/installed-torch.txt"
    remove_cpu_torch || return
    # With an NVIDIA GPU, the tests and benchmarks have a use for CUDA.
    if ! nvidia-smi -L >/dev/null 2>&1; then
      cpu_torch "$pinned" && pip_packages torch && "$venv/bin/python" -c 'import torch' && return
      say "there is no CPU build of PyTorch that works here; taking PyPI's"
      rm -f "$venv/installed-torch.txt"
      remove_cpu_torch || return
    fi
  fi
  pip_packages torch
}

cuda_headers() { [ -e /usr/local/cuda/include/cuda.h ] || pip_packages cuda-headers; }

newer_ocloc() {
  local driver=$tools/sid/root/usr/lib/x86_64-linux-gnu/libze_intel_gpu.so.1
  [ -x "$tools/ocloc" ] && [ -e "$driver" ] && return
  say "unpacking Intel's GPU compiler and driver into .tools"
  mkdir -p "$tools" && tools/dev/install-ocloc.sh "$tools"
}

newer_spirv_tools() {
  [ -e "$tools/libSPIRV-Tools.a" ] && return
  say "unpacking a newer SPIR-V validator into .tools"
  tools/dev/install-spirv-tools.sh "$tools"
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
  optional "the newer SPIR-V validator" newer_spirv_tools
  optional "Intel's CPU OpenCL runtime" pip_packages simulator
}

setup_demo() {
  setup_build
  optional "Intel's GPU compiler" newer_ocloc
}

setup_wheel() {
  setup_build
  pip_packages wheel
}

setup_tests() {
  setup_demo
  optional "the cross compiler or qemu" apt_packages test
  optional "Intel's SYCL runtime" pip_packages sycl
  optional "cuda.h" cuda_headers
  optional "ptxas" cuda_assembler
  optional "the newer Level Zero loader" newer_level_zero_loader
}

setup_everything() {
  setup_tests
  optional "the tools that build a wheel" pip_packages wheel
  optional "PyTorch" pytorch
}
