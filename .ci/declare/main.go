// Declare type-checks the module in the current folder for an operating system, and
// prints its public API as Go declarations without bodies. It needs no C compiler.
//
//	go run ./.ci/declare linux
package main

import (
	"fmt"
	"log"
	"os"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: declare GOOS")
	}
	public, err := load(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range public {
		text, err := declare(p)
		if err != nil {
			log.Fatalf("%s: %v", p.Path(), err)
		}
		fmt.Printf("-- %s --\n%s\n", p.Path(), text)
	}
}
