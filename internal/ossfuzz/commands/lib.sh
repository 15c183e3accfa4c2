# What the commands share. Each lies in a folder beside this file.

commands=${0%/*/*}

# note says what a build passed over, in the log and to whoever writes the recipe.
note() {
	echo "note: $*" >&2
	echo "$*" >>"$commands/notes"
}

# step_aside takes this command's folder off the PATH, so that its name means the real program.
step_aside() {
	rest=:$PATH:
	while [ "${rest#*:"${0%/*}":}" != "$rest" ]; do
		rest=${rest%%:"${0%/*}":*}:${rest#*:"${0%/*}":}
	done
	rest=${rest#:}
	PATH=${rest%:}
}

# is_needed reports whether the task runs the fuzz target at the path $1.
is_needed() { [ "${1##*/}" = "${PATCHBENCH_TARGET-}" ]; }

# can_skip reports whether the fuzz target at the path $1 need not be built at all.
can_skip() { [ -n "${PATCHBENCH_SKIP-}" ] && ! is_needed "$1"; }

# A placeholder is a real program, since a script may go on to strip it or to run it.
put_placeholder() { rm -f "$1" && cp /bin/true "$1"; }
is_placeholder() { cmp -s /bin/true "$1"; }

# has_target reports whether $OUT holds the fuzz target that the task runs, or any if it names none.
has_target() {
	for made in "$OUT"/${PATCHBENCH_TARGET:-*}; do
		[ -f "$made" ] && [ -x "$made" ] && ! is_placeholder "$made" && return
	done
	return 1
}

# libfuzzer prints the path of clang's libFuzzer.
libfuzzer() { clang -fsanitize=fuzzer -### -x c /dev/null 2>&1 | grep -oE '[^"]*/libclang_rt\.fuzzer(-\w+)?\.a' | head -n 1; }
