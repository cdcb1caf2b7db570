#!/usr/bin/env bash
# Checks Triptych for another system, from x86-64 Linux, with a standard library from conda-forge.
#
#   scripts/cross.sh windows    cargo check, with this machine's compiler
#   scripts/cross.sh macos      cargo check
#   scripts/cross.sh aarch64    the tests of triptych-cpu, under qemu; it needs apt-get
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
program=cross root=$PWD toolchain=$PWD/.toolchain
# shellcheck source=scripts/toolchain.sh
. scripts/toolchain.sh

# A standard library serves only the compiler of its own version, and conda-forge has few for each target.
own=$(rustc --version | cut -d ' ' -f 2)
case ${1:-} in
    windows) target=x86_64-pc-windows-msvc version=$own ;;
    macos) target=aarch64-apple-darwin version=1.96.0 ;;
    aarch64) target=aarch64-unknown-linux-gnu version=$own ;;
    *) die "name windows, macos or aarch64" ;;
esac

sysroot=$toolchain/rust-$version-$target
packages=("rust-std-$target=$version")
[[ $1 != aarch64 ]] || packages=("rust-src=$version")
[[ $version == "$own" ]] || packages+=("rust=$version" "rust-std-x86_64-unknown-linux-gnu=$version")
if [[ ! -d $sysroot/lib/rustlib ]]; then
    conda=$(type -P micromamba mamba conda | head -n 1 || true)
    [[ -n $conda ]] || die "installing ${packages[*]} needs micromamba or conda"
    "$conda" create --quiet --yes --no-deps --prefix "$sysroot" --override-channels --channel conda-forge "${packages[@]}"
fi

name=${target//-/_}
if [[ $version != "$own" ]]; then
    export RUSTC=$sysroot/bin/rustc CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-target}/rust-$version
fi

if [[ $1 == aarch64 ]]; then
    install_packages 'qemu-user g++-aarch64-linux-gnu'
    export "CARGO_TARGET_${name^^}_LINKER=aarch64-linux-gnu-gcc"
    export "CARGO_TARGET_${name^^}_RUNNER=qemu-aarch64 -L /usr/aarch64-linux-gnu"
    # There is no standard library of this version for the target, so Cargo builds one.
    export RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$sysroot/lib/rustlib/src/rust/library
    exec ./dev exec cargo test -Zbuild-std --target "$target" --package triptych-cpu --lib
fi
export "CARGO_TARGET_${name^^}_RUSTFLAGS=--sysroot=$sysroot --deny=warnings"
# Nothing is linked, so the C and C++ of dependencies need not be compiled.
# The cc crate only wants MSVC's archiver to leave a file.
cat >"$sysroot/archive" <<'END'
#!/bin/sh
for argument; do case $argument in -out:*) : >"${argument#-out:}" ;; esac; done
END
chmod +x "$sysroot/archive"
export "CC_$name=true" "CXX_$name=true" "AR_$name=$sysroot/archive"
exec ./dev exec cargo check --target "$target" --features hot-reload
