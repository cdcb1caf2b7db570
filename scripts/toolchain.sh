# shellcheck shell=bash
# What ./dev installs, and how. ./dev and scripts/cross.sh source this file.
#
#   .toolchain/conda    conda-forge's packages
#   .toolchain/links    the few of their files that programs are shown. All of conda/lib on the
#                       library path would replace libraries that system programs and drivers use.
#   .toolchain/venv     Python for scripts/, the Python package's tests and its wheel
#   .toolchain/slang    the Slang compiler, for the tests
#   .toolchain/drivers  SwiftShader and RADV, for the tests
#   .toolchain/stamp    what was installed, written last

: "${root:?}" "${toolchain:?}"
prefix=$toolchain/conda
links=$toolchain/links
venv=$toolchain/venv
cargo_config=$root/.cargo/config.toml

conda_packages=(
    'mesa-lavapipe>=26' libvulkan-loader vulkan-validation-layers shaderc spirv-tools patchelf
    'openimagedenoise>=2,<3'
)
# Raise the number when the layout changes. Installed files name their folder, so a move counts too.
stamp="1 ${conda_packages[*]} in $root"

say() { printf '%s: %s\n' "${program:-dev}" "$*" >&2; }
die() { say "$*"; exit 2; }
has() { command -v "$1" >/dev/null; }

need_toolchain() {
    holds "$toolchain/stamp" "$stamp" || locked install_toolchain
    [[ -e $cargo_config ]] || write_cargo_config
}

# The programs that the tests drive. conda-forge lacks most of them.
need_test_tools() {
    need_packages tests
    need_python_packages tests
    [[ -e $links/bin/slangc ]] || has slangc || locked install_slang
    [[ -e $toolchain/drivers/radv.json || $(package_manager) != apt-get ]] || locked install_drivers
}

# The packages are only unpacked, so that no other program finds their drivers.
install_drivers() {
    local folder=$toolchain/drivers
    say "unpacking SwiftShader and RADV into $folder"
    rm -rf "$folder"
    mkdir -p "$folder/packages"
    logged as_root apt-get update || true
    if ! (cd "$folder/packages" && logged apt-get download chromium-common mesa-vulkan-drivers &&
        for package in *.deb; do logged dpkg --extract "$package" .; done); then
        say "cannot get chromium-common and mesa-vulkan-drivers (see $toolchain/install.log): the tests of other drivers need them"
        return
    fi
    keep_driver swiftshader libvk_swiftshader.so
    keep_driver radv libvulkan_radeon.so
    rm -rf "$folder/packages"
}

# keep_driver NAME LIBRARY
keep_driver() {
    find "$toolchain/drivers/packages" -name "$2" -exec mv {} "$toolchain/drivers" \;
    printf '{"file_format_version": "1.0.0", "ICD": {"library_path": "./%s", "api_version": "1.3.0"}}\n' "$2" \
        >"$toolchain/drivers/$1.json"
}

# Neither conda-forge nor Debian has Slang, and its own team's wheel does.
install_slang() {
    say "installing slangc into $toolchain/slang"
    if logged python3 -m venv --clear "$toolchain/slang" &&
        logged "$toolchain/slang/bin/pip" install --no-deps 'slangtorch>=1.3.22,<2'; then
        mkdir -p "$links/bin"
        ln -sf "$toolchain"/slang/lib/python*/site-packages/slangtorch/bin/slangc "$links/bin"
    else
        say "cannot install slangc (see $toolchain/install.log): the tests of Slang passes need it on the PATH"
    fi
}

# What winit opens at run time. A desktop has them; a container with a forwarded display may not.
need_window_libraries() { need_packages window; }

# need_packages KIND: the system's packages of that kind, tried once.
need_packages() {
    local kind=$1 wanted
    wanted=$(packages_for "$kind")
    holds "$toolchain/$kind-packages" "$wanted" || locked install_wanted
}

install_wanted() {
    install_packages "$wanted"
    printf '%s\n' "$wanted" >"$toolchain/$kind-packages"
}

need_venv() {
    holds "$venv/stamp" "$(venv_stamp)" || locked install_venv
}

# need_python_packages KIND: those of scripts/requirements-KIND.txt, beside the scripts' own.
need_python_packages() {
    local kind=$1 list=$root/scripts/requirements-$1.txt
    need_venv
    holds "$venv/$kind-stamp" "$(<"$list")" || locked install_python_packages
}

install_python_packages() {
    say "installing the packages of $list into $venv"
    logged "$venv/bin/python" -m pip install --requirement "$list" ||
        die "pip cannot install $list: see $toolchain/install.log"
    cp "$list" "$venv/$kind-stamp"
}

# has_gpu ROOT: whether a GPU's device node lies under that folder, by the list that triptych uses.
has_gpu() {
    local node
    while read -r node; do
        if compgen -G "$1$node*" >/dev/null; then return; fi
    done <"$root/src/gpu/device_nodes.txt"
    false
}

# holds FILE TEXT
holds() { [[ -f $1 && $(<"$1") == "$2" ]]; }

# Runs an installer while no other does, and away from the streams of the user's command.
locked() {
    mkdir -p "$toolchain"
    {
        if has flock; then flock 9; fi
        "$1"
    } 9>"$toolchain/lock" </dev/null >&2
}

install_toolchain() {
    if holds "$toolchain/stamp" "$stamp"; then return; fi
    has cargo || die "cannot find cargo: install Rust first"
    rm -rf "$toolchain/stamp" "$links"
    mkdir -p "$links"
    : >"$toolchain/install.log"

    local conda
    conda=$(type -P micromamba mamba conda | head -n 1 || true)
    conda=${conda:-${MAMBA_EXE:-${CONDA_EXE:-}}}
    has c++ || install_packages "$(packages_for compiler)"
    if [[ -n $conda && $OSTYPE == linux* && ${TRIPTYCH_INSTALLER:-} != system ]]; then
        install_with_conda "$conda"
    else
        install_from_system
    fi
    write_cargo_config
    forget_shaderc
    printf '%s\n' "$stamp" >"$toolchain/stamp"
}

logged() { "$@" >>"$toolchain/install.log" 2>&1 9>&-; }

install_with_conda() {
    say "installing lavapipe, the Vulkan loader, the validation layer, shaderc and Open Image Denoise into $toolchain"
    rm -rf "$prefix"
    logged "$1" create --yes --prefix "$prefix" --override-channels --channel conda-forge \
        "${conda_packages[@]}" ||
        die "${1##*/} cannot install ${conda_packages[*]}: see $toolchain/install.log," \
            "or set TRIPTYCH_INSTALLER=system"
    mkdir "$links"/{bin,lib,layers,shaderc}
    ln -s "$prefix"/bin/{glslang*,glslc,spirv-*} "$links/bin"
    ln -s "$prefix/lib/libvulkan.so.1" "$links/lib"
    cp "$prefix"/share/vulkan/icd.d/lvp_icd*.json "$links/lavapipe.json"

    # The layer's manifest names its library without a path, and then it silently does not load.
    sed 's|"libVkLayer_|"../../conda/lib/libVkLayer_|' \
        "$prefix/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json" \
        >"$links/layers/validation.json"

    # A process has one libstdc++, and triptych loads it before the layer can ask for a newer one.
    # The newer of the two serves both conda's libraries and the system's.
    local ours theirs
    ours=$(readlink -f "$prefix/lib/libstdc++.so.6")
    theirs=$(readlink -f "$(c++ -print-file-name=libstdc++.so.6)" || true)
    if ! printf '%s\n' "${ours##*/}" "${theirs##*/}" | sort --version-sort --check=quiet; then
        ln -s "$ours" "$links/lib/libstdc++.so.6"
    fi

    # Cargo cannot give a build script a library path, and an rpath in RUSTFLAGS would end up in
    # triptych. But a library whose own name is a full path is found with neither.
    local shaderc=$links/shaderc/libshaderc.so
    cp "$prefix/lib/libshaderc.so" "$shaderc"
    "$prefix/bin/patchelf" --set-soname "$shaderc" "$shaderc"
    "$prefix/bin/patchelf" --force-rpath --set-rpath "$prefix/lib" "$shaderc"

    # Through a link, the denoiser's library would look for its other parts beside the link.
    cp "$prefix/lib/libOpenImageDenoise.so.2" "$links/lib"
    "$prefix/bin/patchelf" --force-rpath --set-rpath "$prefix/lib" "$links/lib/libOpenImageDenoise.so.2"
}

package_manager() {
    local manager
    for manager in apt-get dnf pacman brew; do
        if has $manager; then echo $manager && return; fi
    done
}

# packages_for compiler|vulkan|shaderc|shaderc-source|window|tests
packages_for() {
    case $(package_manager):$1 in
        apt-get:compiler) echo g++ ;;
        apt-get:vulkan) echo libvulkan1 mesa-vulkan-drivers vulkan-validationlayers spirv-tools glslang-tools glslc ;;
        apt-get:shaderc) echo libshaderc-dev ;;
        apt-get:window) echo libxkbcommon-x11-0 libxcursor1 libxi6 libx11-xcb1 ;;
        apt-get:tests) echo xvfb xdotool weston "$(packages_for window)" renderdoccmd python3-renderdoc spirv-cross ;;
        dnf:tests) echo xorg-x11-server-Xvfb xdotool weston libxkbcommon-x11 libXcursor libXi renderdoc ;;
        pacman:tests) echo xorg-server-xvfb xdotool weston libxkbcommon-x11 libxcursor libxi renderdoc spirv-cross ;;
        dnf:compiler) echo gcc-c++ ;;
        dnf:vulkan) echo oidn-libs vulkan-loader mesa-vulkan-drivers vulkan-validation-layers spirv-tools glslang glslc ;;
        dnf:shaderc) echo libshaderc-devel ;;
        pacman:vulkan) echo openimagedenoise vulkan-icd-loader vulkan-swrast vulkan-validation-layers spirv-tools glslang ;;
        brew:vulkan) echo open-image-denoise vulkan-loader molten-vk vulkan-validationlayers spirv-tools glslang ;;
        *:compiler) echo gcc ;;
        *:vulkan) echo vulkan-loader lavapipe vulkan-validation-layers ;;
        *:shaderc) echo shaderc ;;
        *:shaderc-source) echo cmake make git python3 ;;
    esac
}

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

is_installed() {
    case $(package_manager) in
        apt-get) [[ $(dpkg-query --show --showformat='${Status}' "$1") == *'ok installed'* ]] ;;
        dnf) rpm --query --whatprovides "$1" ;;
        pacman) pacman --deptest "$1" ;;
        brew) brew list "$1" ;;
        *) false ;;
    esac >/dev/null 2>&1
}

# Installs those of the space-separated packages that are missing, and names any that it cannot.
install_packages() {
    local package missing=() failed=()
    for package in $1; do is_installed "$package" || missing+=("$package"); done
    ((${#missing[@]})) || return 0
    say "installing the system's ${missing[*]}"
    if [[ $(package_manager) == apt-get ]]; then logged as_root apt-get update || true; fi
    # One at a time, so that one that this release lacks does not hold back the others.
    for package in "${missing[@]}"; do
        case $(package_manager) in
            apt-get) logged as_root env DEBIAN_FRONTEND=noninteractive apt-get install --yes "$package" ;;
            dnf) logged as_root dnf install --assumeyes "$package" ;;
            pacman) logged as_root pacman --sync --needed --noconfirm "$package" ;;
            brew) logged brew install "$package" ;;
            *) false ;;
        esac || failed+=("$package")
    done
    ((${#failed[@]} == 0)) ||
        say "cannot install ${failed[*]} (see $toolchain/install.log): get them, or get" \
            "micromamba, and delete $toolchain"
}

# Whether the system has a shaderc that links. Debian 12's does not.
shaderc_links() {
    printf 'void *shaderc_compiler_initialize(void); int main(void) { return !shaderc_compiler_initialize(); }' |
        logged cc -x c - -o "$toolchain/probe" "$@" && rm "$toolchain/probe"
}

install_from_system() {
    install_packages "$(packages_for vulkan) $(packages_for shaderc)"
    if [[ $(package_manager) == brew ]]; then
        ln -s "$(brew --prefix)/lib" "$links/lib"
        ln -s "$(brew --prefix)/lib" "$links/shaderc"
        ln -s "$(brew --prefix)/share/vulkan/explicit_layer.d" "$links/layers"
        return
    fi

    if ! shaderc_links -lshaderc && ! shaderc_links -lshaderc_shared; then
        say "the system has no shaderc that links, so the first build compiles one (20 CPU-minutes)"
        install_packages "$(packages_for shaderc-source)"
        # In an empty folder, shaderc-sys cannot find the broken one.
        mkdir "$links/shaderc"
    fi

    local manifest header
    for manifest in /usr/share/vulkan/icd.d/lvp_icd{."$(uname -m)",}.json; do
        [[ -e $manifest ]] || continue
        ln -s "$manifest" "$links/lavapipe.json"
        # The manifest gives only the Vulkan headers' revision. Mesa 24.1, with rays, has 278.
        header=$(sed -n 's/.*"api_version": *"1\.[0-9]*\.\([0-9]*\)".*/\1/p' "$manifest")
        ((${header:-0} >= 278)) ||
            say "the system's lavapipe is too old for the tests: get micromamba, and delete $toolchain"
        break
    done
}

# Lets plain cargo find the toolchain. Neither setting is part of a build's fingerprint, so going
# from ./dev to cargo and back rebuilds nothing.
write_cargo_config() {
    local mark='# Written by ./dev.'
    if [[ -e $cargo_config && $(head -n 1 "$cargo_config") != "$mark" ]]; then
        say "$cargo_config is yours and stays as it is, so use ./dev exec cargo for plain cargo"
        return
    fi
    mkdir -p "${cargo_config%/*}"
    {
        printf '%s\n[target.%s]\nrunner = ["./dev", "runner"]\n' "$mark" "$(rustc --print host-tuple)"
        [[ ! -d $links/shaderc ]] ||
            printf '\n[env]\nSHADERC_LIB_DIR = { value = ".toolchain/links/shaderc", relative = true }\n'
    } >"$cargo_config"
}

# shaderc-sys remembers where it first looked for the library, whatever changes after.
forget_shaderc() {
    local profile
    [[ -d ${CARGO_TARGET_DIR:-$root/target} ]] || return 0
    for profile in dev release; do
        logged cargo clean --manifest-path "$root/Cargo.toml" --package shaderc-sys --profile $profile || true
    done
}

venv_stamp() { printf '%s\n%s' "$root" "$(<"$root/scripts/requirements.txt")"; }

install_venv() {
    if holds "$venv/stamp" "$(venv_stamp)"; then return; fi
    say "installing the packages of scripts/requirements.txt into $venv"
    logged python3 -m venv --clear "$venv" ||
        die "cannot make a Python environment: install python3 with its venv module"
    logged "$venv/bin/python" -m pip install --requirement "$root/scripts/requirements.txt" ||
        die "pip cannot install scripts/requirements.txt: see $toolchain/install.log"
    venv_stamp >"$venv/stamp"
}
