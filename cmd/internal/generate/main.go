// Generate writes what the packages hold beside the binary: manual pages, completions, units and links. Its arguments
// are a folder and the version. Below the folder it lays out the files of each package as they are installed.
package main

import (
	"bytes"
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/cmd/internal/cli"
	"github.com/natronhq/natron/runners/cloud/install"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: generate FOLDER VERSION")
	}
	own, salts := &tree{dir: filepath.Join(os.Args[1], "natron")}, &tree{dir: filepath.Join(os.Args[1], "natron-salt-commands")}
	root, version := cli.Tree(), os.Args[2]
	own.manuals(root, version)
	own.completions(root.Name())
	for name, subcommand := range cli.SaltNames {
		command, _, err := root.Find([]string{subcommand})
		if err != nil {
			log.Fatal(err)
		}
		salts.link("usr/bin/"+name, "natron")
		salts.write(manualPath(name), compress(manual(command, name, version)))
		salts.completions(name)
	}
	for _, role := range []string{"master", "minion", "api"} {
		const units = "usr/lib/systemd/system/"
		own.write(units+"natron-"+role+".service", install.Unit(role, "/usr/bin/natron"))
		salts.link(units+"salt-"+role+".service", "natron-"+role+".service")
	}
	if err := errors.Join(own.err, salts.err); err != nil {
		log.Fatal(err)
	}
}

// tree is the files of one package, and what has gone wrong in writing them.
type tree struct {
	dir string
	err error
}

func (t *tree) place(name string) string {
	path := filepath.Join(t.dir, name)
	t.err = errors.Join(t.err, os.MkdirAll(filepath.Dir(path), 0o755))
	return path
}

func (t *tree) write(name string, content []byte) {
	path := t.place(name)
	t.err = errors.Join(t.err, os.WriteFile(path, content, 0o644))
}

func (t *tree) link(name, target string) {
	path := t.place(name)
	t.err = errors.Join(t.err, os.Symlink(target, path))
}

func (t *tree) manuals(command *cobra.Command, version string) {
	t.write(manualPath(pageName(command)), compress(manual(command, command.CommandPath(), version)))
	for _, below := range subcommands(command) {
		t.manuals(below, version)
	}
}

// completions writes scripts that ask the program itself, so they need only its name.
func (t *tree) completions(name string) {
	var bash, zsh, fish bytes.Buffer
	program := &cobra.Command{Use: name}
	t.err = errors.Join(t.err, program.GenBashCompletionV2(&bash, true), program.GenZshCompletion(&zsh), program.GenFishCompletion(&fish, true))
	t.write("usr/share/bash-completion/completions/"+name, bash.Bytes())
	t.write("usr/share/fish/vendor_completions.d/"+name+".fish", fish.Bytes())
	// Debian's zsh reads the first folder, and the others' the second.
	t.write("usr/share/zsh/vendor-completions/_"+name, zsh.Bytes())
	t.link("usr/share/zsh/site-functions/_"+name, "../vendor-completions/_"+name)
}
