package main

import (
	"bufio"
	"bytes"
	"io"
	"log"
	"os"
	"strings"

	"example.com/shelf"
)

type counter struct{ n int }

func (c *counter) Write(p []byte) (int, error) { c.n += len(p); return len(p), nil }

func main() {
	data, _ := os.ReadFile(os.Args[1])
	mode, text, _ := strings.Cut(string(data), ":")
	switch mode {
	case "parse":
		shelf.Parse(text)
	case "fatal":
		if _, err := shelf.Parse(text); err != nil {
			log.Fatal(err.Error())
		}
	case "fuzz":
		shelf.FuzzParse([]byte(text))
	case "load":
		var b shelf.Book
		_ = b.Load(text)
	case "ring":
		shelf.Ring()
	case "chain":
		shelf.Chain(1e5)
	case "fill":
		shelf.Fill(make([]byte, shelf.Size(64)), text)
	case "decode":
		var words []string
		shelf.Decode(text, &words)
	case "each":
		shelf.Each(text, func(int, string) {})
	case "discard":
		shelf.Render(io.Discard, text)
	case "buffer":
		shelf.Render(new(bytes.Buffer), text)
	case "unflushed":
		shelf.Render(bufio.NewWriter(io.Discard), text)
	case "own":
		shelf.Render(&counter{}, text)
	case "null":
		f, _ := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
		shelf.Render(f, text)
	case "file":
		f, _ := os.CreateTemp("", "")
		defer os.Remove(f.Name())
		shelf.Render(f, text)
	case "save":
		defer os.Remove(os.TempDir() + "/saved")
		shelf.Save(os.TempDir()+"/saved", text)
	case "drain":
		io.ReadAll(shelf.Open(text))
	case "read":
		r := shelf.Open(text)
		for piece, err := make([]byte, 3), error(nil); err == nil; {
			_, err = r.Read(piece)
		}
	case "words":
		for words, err := shelf.NewWords(text), error(nil); err == nil; {
			_, err = words.Next()
		}
	case "seq":
		shelf.Seq(text)(func(string) bool { return true })
	case "recovered":
		defer func() { recover() }()
		shelf.Ninth(text)
	case "crash":
		shelf.Ninth(text)
	case "overlap":
		shelf.FuzzOverlap(nil)
	default:
		generic(text)
	}
}
