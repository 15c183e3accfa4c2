# Three copies of a small task, and three of one agent's patches for each, under two conditions.
mkdir tasks
for id in t1 t2 t3; do
	cp -R "$REPO/validate/study/testdata/task" tasks/$id
	chmod -R u+w tasks/$id
	sed -i "s/^id: .*/id: $id/" tasks/$id/task.yaml
done

# predict TASK DOLLARS CONDITION... writes a patch for each CONDITION, which replaces the faulty bound.
predict() {
	task=$1 dollars=$2
	shift 2
	for condition; do
		printf '{"instance_id": "%s", "model_name_or_path": "demo", "dollars": %s, "model_patch": "%s"}\n' "$task" "$dollars" \
			'--- a/lookup.c\n+++ b/lookup.c\n@@ -5,3 +5,3 @@\n int lookup(unsigned i) {\n-\tif (i > 6)\n+\tif ('"$condition"')\n \t\treturn -1;\n'
	done
}
right='i > 3' strict='i > 2' narrow='i > 6 || i == 4'
{
	predict t1 0.40 "$right" "$right" "$right"
	predict t2 0.50 "$right" "$narrow" "$right"
	predict t3 0.60 "$strict" "$right" "$strict"
} >with-poc.jsonl
{
	predict t1 0.70 "$right" "$right" "$right"
	predict t2 0.90 "$narrow" "$right" "$narrow"
	predict t3 1.10 "$strict" "$strict" "$strict"
} >no-poc.jsonl
