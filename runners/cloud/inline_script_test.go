package cloud_test

import (
	"os"
	"strings"
	"testing"
)

func TestFileMapAndInlineScript(t *testing.T) {
	s := running(t)
	s.write("files/it's $HOME", "one\n")
	s.write("files/tree/sub/deep", "deep")
	s.write("files/tree/empty", "")
	must(t, os.Chmod(s.dir+"/files/tree/empty", 0o600))
	s.write("cloud.deploy.d/mine", "cp $DIR/out/new/a* $DIR/out/log; natron minion --pid-file $DIR/machines/only/var/lib/natron/install/minion.pid &")
	s.write("cloud.profiles.d/extra.conf", `
extra:
  extends: rack
  script: mine
  file_map:
    files/it's $HOME: $DIR/out/new/a "b"
    $DIR/files/tree: $DIR/out/copy
    files/tree/sub/deep: $DIR/out/into/
    files/gone:
  inline_script:
    - echo "it's" >>$DIR/out/log
    - exec >$DIR/out/copy/sub/deep; echo edited; exit 3
    - test -e $DIR/machines/only/etc/salt/minion && echo deployed >>$DIR/out/log
    - echo "it's" >>$DIR/out/log
`)
	s.ok("salt-cloud", "-p", "extra", "web").has(`"deployed": true`, "command 2 of inline_script ended with exit code 3")
	// A minion that has lost its key is deployed again.
	s.ok("salt-key", "-d", "web", "-y")
	s.ok("salt-cloud", "-p", "extra", "web", "script=bootstrap-salt").has(`"deployed": true`)
	for name, want := range map[string]string{"log": "one\nit's\ndeployed\nit's\n", "copy/sub/deep": "edited\n", "into/deep": "deep"} {
		if got := s.read("out/" + name); got != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
	if info, err := os.Stat(s.dir + "/out/copy/empty"); err != nil || info.Mode() != 0o600 {
		t.Errorf("the private file is %v, %v", info, err)
	}
}

func TestBadFileMapCostsNoMachine(t *testing.T) {
	s := running(t)
	s.write("loop/file", "")
	must(t, os.Symlink(".", s.dir+"/loop/self"))
	for option, want := range map[string]string{
		"file_map={gone: /a}":       "/gone: no such file",
		"file_map={cloud: a}":       "want an absolute path",
		"file_map={loop: /a}":       "a link to a folder that it is in",
		"file_map={/dev/null: /a}":  "neither a file nor a folder",
		`file_map={cloud: "/a\nb"}`: "line break",
		"file_map=[a]":              "file_map",
		"inline_script=[{a: b}]":    "inline_script",
	} {
		s.fails("salt-cloud", "-p", "ocean", "web", option).has(want)
	}
	s.wantDroplets(0)
}

func TestAnInterruptedCommandIsRepeatedOnlyByARerun(t *testing.T) {
	s := running(t)
	s.write("cloud.profiles.d/bare.conf", `
bare:
  extends: ocean
  deploy: False
  inline_script: [echo 1 >>$DIR/log, echo 2 >>$DIR/log, echo 3 >>$DIR/log]
`)
	s.write("doom-command-2", "")
	s.fails("salt-cloud", "-p", "bare", "web").has("command 2 of inline_script was interrupted")
	if got := s.read("log"); got != "1\n" || s.crashes.Load() != 1 {
		t.Fatalf("after %d crashes the commands have written %q", s.crashes.Load(), got)
	}
	s.ok("salt-cloud", "-p", "bare", "web").has(`"deployed": false`, "command 2 of inline_script was interrupted, and has been run again")
	s.ok("salt-cloud", "-p", "bare", "web").has("Already running")
	s.wantDroplets(1, "web")

	// A new machine of the same name has had none of them.
	s.ok("salt-cloud", "-d", "web", "-y")
	s.ok("salt-cloud", "-p", "bare", "web").lacks("interrupted")
	if got := strings.Fields(s.read("log")); strings.Join(got, "") != "123123" {
		t.Errorf("the commands have written %q", got)
	}
}
