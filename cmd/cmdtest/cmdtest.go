// Package cmdtest lets tests outside cmd run the commands, and a throw-away site, in their own process.
package cmdtest

import (
	"github.com/natronhq/natron/cmd/internal/cli"
	"github.com/natronhq/natron/cmd/internal/dev"
)

// Site is the configuration of a master and its minions, on loopback.
type Site = dev.Site

// These are those of the packages cli and dev.
var (
	Main      = cli.Main
	Tree      = cli.Tree
	SaltNames = cli.SaltNames
	NewSite   = dev.NewSite
	Serve     = dev.Serve
	Minions   = dev.Minions
)
