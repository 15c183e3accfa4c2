# Each bash script of a project's build reads this file first. They were written for the newest
# commit, for root and for a network; these functions let pass what the target can do without.

patchbench_note() {
	echo "note: $*" >&2
	echo "$*" >>"$PATCHBENCH_COMMANDS/notes"
}

# Runs a command that may fail if it handles seeds, dictionaries or options, or fills $OUT.
# Whether the target arrived there is checked at the end.
patchbench_optional() {
	command "$@" && return
	local status=$? word
	for word in "${@:2}"; do
		case $word in
		"$OUT" | "$OUT"/* | *.dict | *.options | *.zip | *corpus* | *corpora* | *seeds*)
			[[ $1 == cp || $1 == mv ]] && [[ -s $OUT/.postponed && ${*:2} != *corp* ]] && : >"$PATCHBENCH_COMMANDS/wanted"
			[[ -n ${PATCHBENCH_SKIP-} && $* == */release/* ]] || patchbench_note "this failed, and the build went on: ${*:1:6}"
			return 0
			;;
		esac
	done
	return $status
}
cp() { patchbench_optional cp "$@"; }
cat() { patchbench_optional cat "$@"; }
unzip() { patchbench_optional unzip "$@"; }
mv() { patchbench_optional mv "$@" || [[ -n ${PATCHBENCH_AGAIN-} && ! -e ${*: -2:1} ]]; }

# Reports whether a build tool is about to compile tests, and the target is made already. Many a script
# does that for the sake of run_tests.sh, and it can take a hundred times as long as the target.
patchbench_builds_tests() {
	local words="${PWD#"$SRC"/*/} ${*:2}"
	[[ -n ${PATCHBENCH_POSTPONE-} && ${words,,} == *test* && ${words,,} != *fuzz* ]] || return
	[[ $1 == make || $1 == ninja || $2 == --build ]] && [[ ${*:2} != *clean* && ${*:2} != *install* ]] || return
	(. "$PATCHBENCH_COMMANDS/lib.sh" && has_target)
}

# Runs a build tool. If it cannot install where it wants to, it installs where the compiler will look.
patchbench_install() {
	if patchbench_builds_tests "$@"; then
		local variables # less those that are about this run of the script
		variables=$(export -p | grep -vE '^declare -x (PATCHBENCH_POSTPONE|PATCHBENCH_STEPS|LD_AUDIT|GLIBC_TUNABLES)=')
		printf '(\n%s\ncd %q && command %s\n) || exit\n' "$variables" "$PWD" "${*@Q}" >>"$OUT/.postponed"
		return
	fi
	command "$@" && return
	local status=$? folder
	[[ " $* " == *\ install\ * || " $* " == *\ --install\ * ]] && [[ ! -w /usr/local ]] || return $status
	local prefix=$PATCHBENCH_ROOT/usr/local
	if [[ ! -d $prefix ]]; then # whichever of these a project chooses, its libraries end up in lib
		mkdir -p "$prefix/lib" && ln -s lib "$prefix/lib64" && ln -s . "$prefix/lib/$ARCHITECTURE-linux-gnu"
		for folder in "$OUT" "$SRC" "$WORK"; do # what goes there needs no other place
			mkdir -p "$PATCHBENCH_ROOT${folder%/*}" && ln -s "$folder" "$PATCHBENCH_ROOT$folder"
		done
	fi
	DESTDIR=$PATCHBENCH_ROOT command "$@"
}
make() {
	patchbench_install make "$@" && return
	local status=$? absent
	# It may have stopped for want of seeds, a dictionary or options, with targets still to make.
	mapfile -t absent < <(command make -kn "$@" 2>&1 |
		sed -nE "s/.*No rule to make target '([^']*(\.zip|\.dict|\.options|corpus[^'.]*|seeds))'.*/--old-file=\1/p")
	((${#absent[@]})) || return $status
	patchbench_note "make went on without ${absent[*]#*=}"
	patchbench_install make "${absent[@]}" "$@"
}
cmake() { patchbench_install cmake "$@"; }
ninja() { patchbench_install ninja "$@"; }
meson() { patchbench_install meson "$@"; }

patchbench_offline() { patchbench_note "builds have no network, so this was left out: $*"; }
apt-get() { patchbench_offline apt-get "$@"; }
apt() { patchbench_offline apt "$@"; }
rustup() { patchbench_offline rustup "$@"; }
wget() { patchbench_offline wget "$@"; }
curl() { patchbench_offline curl "$@"; }
ldconfig() { :; }
