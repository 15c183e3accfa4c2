#!/bin/sh
# Stands in for a compiler while an observed build runs. It compiles the rewritten copy of a fuzz
# target in place of the original, and links the runtime into programs that need it. So the tree
# never changes. The folder above this one holds:
#
#   sources     a line "NUMBER PATH" for each file of the tree that has a rewritten copy
#   tree/PATH   that copy
#   seen/PATH   the original that it was made from
#   runtime.o

home=${0%/bin/*}
compiler= path=
set -f
IFS=:
for folder in $PATH; do
	[ "$folder" = "$home/bin" ] && continue
	path=$path${path:+:}$folder
	[ -z "$compiler" ] && [ -x "$folder/${0##*/}" ] && compiler=$folder/${0##*/}
done
unset IFS
PATH=$path # or a wrapper such as ccache would call this script again
read -r root <"$home/root"

# Sets number and copy if the file $1 has a rewritten copy. A build may have changed the file since.
find_copy() {
	case $1 in *.c | *.cc | *.cpp | *.cxx | *.c++ | *.C) ;; *) return 1 ;; esac
	while read -r number name; do
		copy=$home/tree/$name
		[ "${name##*/}" = "${1##*/}" ] && cmp -s "$1" "$home/seen/$name" && headers_are_as_seen && return
	done <"$home/sources"
	return 1
}

headers_are_as_seen() {
	while read -r _ header; do
		case $header in *.h*) cmp -s "$root/$header" "$home/seen/$header" || return ;; esac
	done <"$home/sources"
}

links=yes original= objects= before= output= depends=
for word; do
	case $before in -o) output=$word ;; -MF) depends=$word ;; esac
	case $word in
	-E | -M | -MM | -fsyntax-only) exec "$compiler" "$@" ;;
	-c | -S) links= ;;
	-Wp,-M*D,*) depends=${word##*,} ;;
	-*) ;;
	*.o | *.a) [ "$before" = -o ] || objects="$objects $word" ;;
	*) find_copy "$word" && original=$word ;;
	esac
	before=$word
done
runtime=${links:+-Wl,$home/runtime.o}

if [ -z "$original" ]; then
	if [ -n "$links" ] && [ -n "$objects" ] && grep -qs patchbench_begin $objects; then
		"$compiler" "$@" "$runtime" 2>/dev/null && exit
	fi
	exec "$compiler" "$@"
fi

log=$home/log.$$
trap 'rm -f "$log"' EXIT
# The types that cross must be described in full, even those that the library defines.
case ${compiler##*/}:$(readlink -f "$compiler") in # which may be ccache
*clang*) debug="-g -gdwarf-4 -fstandalone-debug" ;;
*) debug="-g -gdwarf-4 -femit-class-debug-always" ;;
esac

observed() {
	for word; do
		shift
		if find_copy "$word"; then
			set -- "$@" "$copy" "-DPATCHBENCH_FILE_$number=\"$word\""
			folder=$(dirname "$word")
			[ "$folder" -ef "$(dirname "$root/$name")" ] || set -- "$@" -iquote "$folder"
		else
			set -- "$@" "$word"
		fi
	done
	"$compiler" "$@" $debug $runtime $concessions 2>"$log" || return
	# A later build may start from this tree, and have none of the observer's files.
	depends=${depends:-${output%.*}.d}
	[ ! -f "$depends" ] || sed -i -e "s|$home/tree/|$root/|g" -e "\\|^$home.*:\$|d" -e "s|$home/[^ ]*||g" "$depends"
}

if observed "$@"; then
	grep -qi patchbench "$log" || cat "$log" >&2
	exit 0
elif ! grep -qiE "patchbench|$home|${original##*/}:.*error" "$log"; then
	cat "$log" >&2 # the fault lies elsewhere
	exit 1
fi

# These print the sites that the log blames. gcc gives only the line of a macro from a system header.
blamed_macros() { grep macro "$log" | grep -oE 'PATCHBENCH_[0-9]+_[0-9]+'; }
blamed_lines() {
	while read -r number name; do
		grep -E 'error|required from|requested here' "$log" | grep -F "${name##*/}:" |
			sed -nE "s/^[^:]*:([0-9]+):.*/PATCHBENCH_${number}_LINE_\1/p"
	done <"$home/sources"
}

# If the original compiles, give up warnings, and then the calls that do not.
"$compiler" "$@" || exit
concessions=-w
grep -q -- -Werror "$log" && observed "$@" && exit
for blamed in blamed_macros blamed_lines blamed_lines; do
	sites=$($blamed | sort -u)
	for site in $sites; do
		concessions="$concessions -D${site}_OFF"
	done
	[ -n "$sites" ] && observed "$@" && exit
done
cp "$log" "$home/failure"
"$compiler" "$@" 2>/dev/null
