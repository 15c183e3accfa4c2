package rules

import (
	"slices"
	"strings"
	"sync"
)

// A thesaurus has on each line words that programmers use for the same thing. If the line has an arrow,
// only those before it become those after it. A word with two common senses is never before one.
type thesaurus string

// letters are for a whole name, since in a longer one they mean anything.
const letters thesaurus = `
i j k -> idx pos ii at
n -> num count cnt total
p -> ptr cur cursor
s -> str text txt
str string -> str text txt input
c -> ch chr
b -> buf buffer data bytes
r -> ret res result rv rc
v d -> val value
e -> err
a x -> v x
ok -> found valid
ret res result rv rc
err -> e
last -> final prev
end -> stop limit
into -> dst out
from -> src
lhs left -> lhs left l
rhs right -> rhs right r`

const nouns thesaurus = `
index idx -> idx pos
n -> num
num number -> num nr
count cnt -> count cnt num
nbytes len length size sz -> len length size sz
ptr pointer -> ptr
cur cursor curr current -> cur curr current
string str -> str text
text -> txt str
char ch chr character -> ch chr
buf buffer -> buf buffer data
data -> buf bytes
ret res result
val value
error err -> err error
tmp temp scratch
off offset ofs
pos position
src source -> src source input
input -> src in
dst dest target -> dst dest target
output out -> output out dst
start beg begin
end -> stop
prev previous prior
next -> following
item elem entry element
sum acc accum
flags -> bits opts
mask -> bits
ctx context
state -> st
msg message
name -> ident
ident identifier -> ident id
found matched
level lvl depth -> level lvl depth nesting
width -> wid
height -> hgt
max maximum -> max maximum highest
min minimum -> min minimum lowest
col column
opts options
arg argument
params parameters -> params parms
param parameter -> param parm
old orig original
obj object
type -> kind
status -> code
step stride
rest remaining remainder
done finished
failed -> errored
table tbl
array arr
header hdr
token tok
block blk
mark marker
parent -> owner
indent indentation
delim delimiter separator sep
attr attribute
document doc
container -> cont
def definition
ref reference
capacity -> cap room
info details
content contents -> content contents body
whitespace -> ws blank
opener -> opening
closer -> closing
needed required wanted
unescaped -> decoded
allocated -> reserved
printed -> rendered
func fn function -> fn fun
fn -> f
callback cb
config cfg conf
field -> member
record rec
chunk -> piece
template -> tmpl templ
tmpl -> templ tpl
subst substitution
subs -> substs
expr expression
stmt statement
decl declaration
operator -> op
qualifier -> qual
qualified -> qual
unqualified -> unqual
prefix -> pfx
suffix -> sfx
save saved -> saved snapshot backup
seen visited
stack -> stk
key -> id
label -> lbl
line -> ln
in inside -> inside within
seq sequence
dict dictionary
addr address
desc descriptor
env environment
ext extension
fmt format -> fmt
lit literal
spec specification
version ver`

// verbs are for the names of functions.
const verbs thesaurus = `
parse -> scan read
decode -> parse unpack
get fetch obtain
find locate lookup search
check verify validate
process handle
analyze examine inspect
build create construct make
init setup prepare
add append -> add append push
remove drop discard
free release dispose
alloc allocate -> alloc allocate reserve
print emit render
write -> put emit
skip -> bypass
enter -> open
leave -> exit
end -> finish close
start begin
resolve -> settle
update refresh
compare cmp
convert translate
copy -> clone dup duplicate
fail -> abort bail
advance -> consume step
set -> assign
reset clear
collect gather
merge combine join
push -> add
simplify -> reduce`

func (t thesaurus) read() map[string][]string {
	all := map[string][]string{}
	for line := range strings.Lines(string(t)) {
		known, offered, oneWay := strings.Cut(line, "->")
		if !oneWay {
			offered = known
		}
		for word := range strings.FieldsSeq(known) {
			all[word] = append(all[word], slices.DeleteFunc(strings.Fields(offered), func(w string) bool { return w == word })...)
		}
	}
	return all
}

var forLetter, forNoun, forVerb = sync.OnceValue(letters.read), sync.OnceValue(nouns.read), sync.OnceValue(verbs.read)

// synonyms returns the other words for a noun, or for its plural.
func synonyms(word string) (others []string) {
	stem, plural := strings.CutSuffix(word, "s")
	if others = forNoun()[word]; others != nil || !plural || len(stem) < 3 {
		return others
	}
	for _, other := range forNoun()[stem] {
		if !strings.ContainsAny(other[len(other)-1:], "sxyh") && len(other) > 2 {
			others = append(others, other+"s")
		}
	}
	return others
}

// alike lists the names in which one noun is a synonym.
func alike(parts []string) [][]string { return replacing(parts, synonyms) }

// alikeVerbs lists the names of a function in which its verb is a synonym. That is the first word, or follows a prefix.
func alikeVerbs(parts []string) [][]string {
	for i, w := range parts[:min(len(parts), 2)] {
		if others := forVerb()[w]; others != nil && (i == 0 || len(parts[0]) <= 4 && len(parts) > 2) {
			return replacing(parts, func(word string) []string { return map[string][]string{w: others}[word] })
		}
	}
	return nil
}

func replacing(parts []string, others func(string) []string) (names [][]string) {
	for i, w := range parts {
		for _, other := range others(w) {
			if !slices.Contains(parts, other) {
				names = append(names, slices.Replace(slices.Clone(parts), i, i+1, other))
			}
		}
	}
	return names
}
