# A repository with a fixed bug in its history, and a recipe for it.
sh -e "$REPO/examples/maketask/testdata/history.sh"
