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

# Runs a build tool. If it cannot install where it wants to, it installs where the compiler will look.
patchbench_install() {
	command "$@" && return
	local status=$?
	[[ " $* " == *\ install\ * || " $* " == *\ --install\ * ]] && [[ ! -w /usr/local ]] || return $status
	local prefix=$PATCHBENCH_ROOT/usr/local
	if [[ ! -d $prefix ]]; then # whichever of these a project chooses, its libraries end up in lib
		mkdir -p "$prefix/lib" && ln -s lib "$prefix/lib64" && ln -s . "$prefix/lib/$ARCHITECTURE-linux-gnu"
	fi
	DESTDIR=$PATCHBENCH_ROOT command "$@"
}
make() { patchbench_install make "$@"; }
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
