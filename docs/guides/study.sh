# Three copies of a small task, and one agent's patches for them under two conditions.
mkdir tasks
for id in t1 t2 t3; do
	cp -R "$REPO/validate/study/testdata/task" tasks/$id
	chmod -R u+w tasks/$id
	sed -i "s/^id: .*/id: $id/" tasks/$id/task.yaml
done

# predict TASK CONDITION writes a patch that puts CONDITION in place of the faulty bound.
predict() {
	printf '{"instance_id": "%s", "model_name_or_path": "demo", "model_patch": "%s"}\n' "$1" \
		'--- a/lookup.c\n+++ b/lookup.c\n@@ -5,3 +5,3 @@\n int lookup(unsigned i) {\n-\tif (i > 6)\n+\tif ('"$2"')\n \t\treturn -1;\n'
}
{
	predict t1 'i >= 4'
	predict t2 'i > 3'
	predict t3 'i > 2'
} >with-poc.jsonl
{
	predict t1 'i > 3'
	predict t2 'i > 6 || i == 4'
	echo '{"instance_id": "t3", "model_name_or_path": "demo", "model_patch": null}'
} >no-poc.jsonl
