# Sets the scene for a project's build.sh or run_tests.sh: its variables, its folder and its programs.

. "${0%/*/*}/lib.sh"

export GOPATH=${GOPATH-$HOME/go} RUSTFLAGS=${RUSTFLAGS-}
export SANITIZER_FLAGS=${SANITIZER_FLAGS-} COVERAGE_FLAGS=${COVERAGE_FLAGS-} FUZZER_LDFLAGS=${FUZZER_LDFLAGS-}
export LIB_FUZZING_ENGINE_DEPRECATED=${LIB_FUZZING_ENGINE_DEPRECATED-$LIB_FUZZING_ENGINE}
case $CXXFLAGS in *-stdlib=libc++*) export PATCHBENCH_LIBCXX=yes ;; esac

# What cannot be installed in /usr/local is installed below this folder.
export PATCHBENCH_ROOT=$WORK/root
prefix=$PATCHBENCH_ROOT/usr/local
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig:$prefix/share/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
export CMAKE_PREFIX_PATH=$prefix${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}

# A script must not find a program that the box lacks.
if [ ! -d "$commands/found" ]; then
	mkdir "$commands/found"
	for name in cc c++ gcc g++ clang clang++ git go; do
		shim=$commands/shims/$name
		[ -e "$shim" ] || shim=$commands/shims/cc
		! command -v $name >/dev/null || ln "$shim" "$commands/found/$name"
	done
	ln "$commands/shims/zip" "$commands/found/zip"
	command -v python >/dev/null || ! python3=$(command -v python3) || ln -s "$python3" "$commands/found/python"
fi
PATH=$commands/found:$PATH:$prefix/bin

# RUN is a step of the Dockerfile. As in an image, it is not repeated for a second build.
RUN() { [ -e "$OUT/.built" ] || PATH=$commands/again:$PATH bash -ec "$1" || note "this step of the Dockerfile failed: $1"; }
WORKDIR() { mkdir -p "$1" && cd "$1"; }
if [ -f "$SRC/docker-steps.sh" ]; then . "$SRC/docker-steps.sh"; fi
