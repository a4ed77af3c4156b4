// Package examples holds small state trees to learn from. Each folder runs under "natron dev".
package examples

import "embed"

// Files holds the tree that "natron demo" runs.
//
//go:embed demo
var Files embed.FS
