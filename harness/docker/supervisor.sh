# The supervisor's functions. Once commands have run it uses builtins alone, so
# it works at the process limit and starts no program that they could replace.

# own UID DIR... makes each folder, and all it holds, writable by a user.
own() {
	uid=$1
	shift
	mkdir -p /tmp "$@" && chmod 1777 /tmp || return
	[ "$uid" != 0 ] || return 0
	for dir; do
		cd -P "$dir" && chown -hR "$uid:$uid" . && chmod -R u+rwX . || return
		until [ "$PWD" = / ]; do
			cd -P .. && chmod a+x . || return
		done
	done
}

# sweep GID kills every process of a group id, and fails if there was none.
# It stops them all before killing any, so that none forks into a freed slot.
# A process that vanishes unread may have left a child, so it means a new pass.
sweep() {
	seen=' ' found='' again=1
	while [ "$again" ]; do
		again=''
		for pid in /proc/[0-9]*; do
			pid=${pid#/proc/}
			case $seen in *" $pid "*) continue ;; esac
			seen="$seen$pid " gid=''
			while read -r key value _; do
				[ "$key" != Gid: ] || { gid=$value && break; }
			done <"/proc/$pid/status"
			case $gid in
			"$1") kill -STOP "$pid"; found="$found $pid" again=1 ;;
			'') again=1 ;;
			esac
		done
	done 2>/dev/null
	[ "$found" ] || return 1
	kill -KILL $found 2>/dev/null || :
}

# end GID returns once no process of a group id is left.
end() {
	while sweep "$1"; do :; done
}

# ending PID prints "yes" if that wrapper's command is over.
ending() {
	name=''
	read -r name 2>/dev/null <"/proc/$1/comm"
	[ "$name" != ended ] || printf yes
}

# oom_kills prints how often the memory limit has killed, on cgroup v2 or v1.
oom_kills() {
	for file in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
		[ -r "$file" ] || continue
		while read -r key value; do
			[ "$key" != oom_kill ] || printf %s "$value"
		done <"$file"
	done
}
