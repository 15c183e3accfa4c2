# usage: requeue.sh GATE JOB-FILE ARGUMENTS...
# Runs the job as an array of two, and requeues element 1 while a lock on GATE holds up one of its builds.
set -eu
gate=$1
shift

await() {
	deadline=$(($(date +%s) + 400))
	until "$@"; do
		if [ "$(date +%s)" -gt "$deadline" ]; then
			echo "gave up on: $*"
			squeue --array --states all
			cat study-*.log
			exit 1
		fi
		sleep 0.5
	done
}
is() { [ "$(squeue --noheader --array --states all --jobs "$1" --format %T)" = "$2" ]; }
at_gate() { grep -sqzx '1[.]25' /proc/[0-9]*/cmdline; } # the build's sleep

exec 9<"$gate"
flock 9
job=$(sbatch --parsable --array=0-1 --cpus-per-task=1 "$@")
await at_gate
scontrol requeue "${job}_1"
await is "${job}_1" PENDING
flock -u 9
sleep 2 # a job that starts in the second in which it was stopped is refused
scontrol update "JobId=${job}_1" StartTime=now
await is "${job}_0" COMPLETED
await is "${job}_1" COMPLETED
