// Command fuzz prints the table that a script file builds.
package main

import (
	"fmt"
	"log"
	"os"

	"table"
)

func main() {
	script, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	t, err := table.Parse(string(script))
	if err != nil {
		fmt.Println(err)
	}
	fmt.Print(t.Render())
}
