package runners

// Tree is the master's file server and pillar.
type Tree struct{}

var treeRunners []*Func
