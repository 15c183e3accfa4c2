// Package shelf gives its caller values of many shapes.
package shelf

import (
	"errors"
	"io"
	"io/ioutil"
	"strings"
)

type Book struct {
	Title string
	Tags  map[string]int
	Next  *Book
	words []string
	count int
	mark  int
}

func (b *Book) String() string { panic("the library's own code was run") }

func Parse(text string) (*Book, error) {
	if text == "" {
		return nil, errors.New("no title")
	}
	b := &Book{Title: text, Tags: map[string]int{"b": 2, "a": 1, "c": 3}}
	b.words = strings.Fields(text)
	return b, nil
}

func (b *Book) Load(text string) error {
	b.Title = "loaded " + text
	return nil
}

func Ring() *Book {
	b := &Book{Title: "ring"}
	b.Next = b
	return b
}

func Chain(n int) (b *Book) {
	for ; n > 0; n-- {
		b = &Book{Next: b}
	}
	return b
}

func Fill(buffer []byte, text string) (int, error) {
	buffer[len(buffer)-1] = 1
	return copy(buffer, strings.ToUpper(text)), nil
}

func Decode(text string, into interface{}) {
	*into.(*[]string) = strings.Split(text, " ")
}

func Each(text string, visit func(int, string)) {
	for i, word := range strings.Fields(text) {
		visit(i, word)
	}
}

func Render(w io.Writer, text string) error {
	_, err := io.WriteString(w, "<"+text+">")
	return err
}

func Save(path, text string) error { return ioutil.WriteFile(path, []byte(text+"."), 0600) }

func Open(text string) io.Reader { return strings.NewReader(text + text) }

type Words struct{ rest []string }

func NewWords(text string) *Words { return &Words{strings.Fields(text)} }

func (w *Words) Next() (string, error) {
	if len(w.rest) == 0 {
		return "", io.EOF
	}
	word := w.rest[0]
	w.rest = w.rest[1:]
	return word, nil
}

func Seq(text string) func(func(string) bool) {
	return func(yield func(string) bool) { _ = yield(text) && yield("end") }
}

type Size int

func Ninth(text string) byte {
	return text[9]
}

func Meet(tell, await chan bool, text string) string {
	close(tell)
	<-await
	return text
}
