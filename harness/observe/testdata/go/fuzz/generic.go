//go:build go1.21

package main

import "example.com/shelf"

func generic(text string) { shelf.Twice(text) }
